#include "dataset.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "../io/safetensors.h"
#include "console.h"

enum { SAMPLED_ROWS = 16, SAMPLED_ELEMENTS = 1024 };

static const char name_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

typedef struct {
  netc_dataset *dataset;
  const netc_port *ports;
  json_t *classes;
  netc_csv_hints hints;
  bool counts_rows; // the program reads no batched input, so one is opened only to say how many rows to give
  netc_problem *problem;
} Opening;

static bool is_wanted(const Opening *opening, int slot) {
  return opening->ports[slot].used || (opening->counts_rows && netc_description.inputs[slot].batched);
}

static bool is_missing(const Opening *opening, int slot) {
  return opening->ports[slot].used && !opening->dataset->sources[slot].input;
}

// Cuts PATH:PART in two and returns the part. A colon that is in a file's own name stays there.
static const char *cut_part(char *path) {
  if (access(path, F_OK) == 0)
    return NULL;
  for (char *colon = path; (colon = strchr(colon, ':')); *colon++ = ':') {
    *colon = 0;
    if (access(path, F_OK) == 0 || netc_has_extension(path, ".csv .tsv"))
      return colon + 1;
  }
  return NULL;
}

static bool open_input(const Opening *opening, int slot, const char *place) {
  const netc_tensor *input = &netc_description.inputs[slot];
  netc_source *source = &opening->dataset->sources[slot];
  if (source->input && source->album.count)
    return netc_extend_source(source, place, opening->problem);
  if (source->input)
    return NETC_REFUSE(opening->problem, "the input '%s' is given twice: by %s and by %s", input->name,
                       source->path, place);
  char *path = opening->dataset->paths[slot] = strdup(place);
  if (!path)
    return NETC_REFUSE(opening->problem, "out of memory");
  const netc_request request = {input, path, cut_part(path), json_object_get(opening->classes, input->name),
                                opening->hints};
  if (!netc_open_source(source, &request, opening->problem) || !netc_check_source(source, opening->problem))
    return false;
  return !source->classes || json_object_set(opening->classes, input->name, source->classes) == 0 ||
         NETC_REFUSE(opening->problem, "out of memory");
}

static bool open_by_tensor_names(const Opening *opening, const char *path) {
  netc_safetensors file;
  bool opened = netc_open_safetensors(&file, path, opening->problem), has_input = false;
  for (int slot = 0; opened && slot < netc_description.input_count; slot++)
    if (netc_has_array(&file, netc_description.inputs[slot].name)) {
      has_input = true;
      opened = !is_wanted(opening, slot) || open_input(opening, slot, path);
    }
  if (opened && !has_input && netc_description.input_count)
    opened =
        NETC_REFUSE(opening->problem, "%s has no tensor named as an input is; choose one with %s=%s:TENSOR",
                    path, netc_description.inputs[0].name, path);
  netc_close_safetensors(&file);
  return opened;
}

static bool refuse_name(const Opening *opening, const char *word) {
  netc_problem *problem = opening->problem;
  netc_describe(problem, "the net has no input '%.*s'", (int)strcspn(word, "="), word);
  for (int slot = 0; slot < netc_description.input_count; slot++)
    netc_describe(problem, "%s%s%s", problem->text, slot ? ", " : "; it has ",
                  netc_description.inputs[slot].name);
  return false;
}

// The slot that a word of the form NAME=... names, or -1.
static int named_slot(const char *word) {
  const size_t length = strspn(word, name_characters);
  for (int slot = 0; word[length] == '=' && slot < netc_description.input_count; slot++) {
    const char *name = netc_description.inputs[slot].name;
    if (strlen(name) == length && strncmp(name, word, length) == 0)
      return slot;
  }
  return -1;
}

static bool is_anonymous(const char *word) {
  return named_slot(word) < 0 && !netc_has_extension(word, ".safetensors");
}

static bool open_named(const Opening *opening, const char *word) {
  const int slot = named_slot(word);
  if (slot >= 0)
    return !is_wanted(opening, slot) || open_input(opening, slot, strchr(word, '=') + 1);
  if (word[strspn(word, name_characters)] == '=' && access(word, F_OK) != 0)
    return refuse_name(opening, word);
  return is_anonymous(word) || open_by_tensor_names(opening, word);
}

// A file without a name is for the one input that is left, or adds to the images. A folder may give both the
// images and their classes.
static bool open_anonymous(const Opening *opening, const char *word) {
  int missing[3], count = 0;
  for (int slot = 0; slot < netc_description.input_count && count < 3; slot++)
    if (is_missing(opening, slot))
      missing[count++] = slot;
  const netc_source *images = netc_find_images(opening->dataset);
  if (count == 0 && images)
    return open_input(opening, (int)(images - opening->dataset->sources), word);
  if (count == 1)
    return open_input(opening, missing[0], word);
  if (count == 2 && netc_is_folder(word) &&
      netc_takes_labels(&netc_description.inputs[missing[0]]) !=
          netc_takes_labels(&netc_description.inputs[missing[1]]))
    return open_input(opening, missing[0], word) && open_input(opening, missing[1], word);
  if (count == 0)
    return NETC_REFUSE(opening->problem, "no input is left for %s", word);
  return NETC_REFUSE(opening->problem, "say which input %s is for, as in %s=%s", word,
                     netc_description.inputs[missing[0]].name, word);
}

static bool count_rows(const Opening *opening) {
  const netc_source *first = NULL;
  for (int slot = 0; slot < netc_description.input_count; slot++) {
    const char *name = netc_description.inputs[slot].name;
    const netc_source *source = netc_batched_source(opening->dataset, slot);
    if (is_missing(opening, slot))
      return NETC_REFUSE(opening->problem, "the input '%s' has no data: give %s=FILE", name, name);
    first = first ? first : source;
    if (source && source->rows != first->rows)
      return NETC_REFUSE(opening->problem,
                         "the inputs differ in rows: '%s' has %" PRId64 " in %s, and '%s' has %" PRId64
                         " in %s",
                         first->input->name, first->rows, first->path, name, source->rows, source->path);
  }
  opening->dataset->rows = first ? first->rows : 0;
  return true;
}

bool netc_open_dataset(netc_dataset *dataset, netc_words words, netc_program_kind kind, json_t *classes,
                       netc_csv_hints hints, netc_problem *problem) {
  const size_t room = (size_t)netc_description.input_count + 1;
  *dataset = (netc_dataset){calloc(room, sizeof *dataset->sources), calloc(room, sizeof *dataset->paths), 0};
  if (!dataset->sources || !dataset->paths)
    return NETC_REFUSE(problem, "out of memory");
  Opening opening = {dataset, netc_description.programs[kind].inputs, classes, hints, true, problem};
  for (int slot = 0; slot < netc_description.input_count; slot++)
    opening.counts_rows &= !(opening.ports[slot].used && netc_description.inputs[slot].batched);
  for (int at = 0; at < words.count; at++)
    if (!open_named(&opening, words.items[at]))
      return false;
  for (int at = 0; at < words.count; at++)
    if (is_anonymous(words.items[at]) && !open_anonymous(&opening, words.items[at]))
      return false;
  return count_rows(&opening);
}

void netc_close_dataset(netc_dataset *dataset) {
  for (int slot = 0; dataset->sources && dataset->paths && slot < netc_description.input_count; slot++) {
    netc_close_source(&dataset->sources[slot]);
    free(dataset->paths[slot]);
  }
  free(dataset->sources);
  free(dataset->paths);
  *dataset = (netc_dataset){0};
}

void netc_tell_omissions(const netc_dataset *dataset) {
  for (int slot = 0; dataset->sources && slot < netc_description.input_count; slot++) {
    const netc_source *source = &dataset->sources[slot];
    const netc_album *album = &source->album;
    if (album->stray_count == 1 && album->first_stray)
      netc_tell("note", "left out %s, which is not PNG or JPEG", album->first_stray);
    else if (album->first_stray)
      netc_tell("note", "left out %" PRId64 " files that are not PNG or JPEG, such as %s", album->stray_count,
                album->first_stray);
    if (source->unused_bytes)
      netc_tell("note", "left out the end of %s: %zu of a row's %zu bytes", source->path,
                source->unused_bytes, source->row_bytes);
  }
}

// Reals count as floats, so that the sum is the same in every precision.
static bool add_to_checksum(const netc_source *source, uLong *checksum, netc_problem *problem) {
  void *row = malloc(source->row_bytes);
  bool is_read = row || NETC_REFUSE(problem, "out of memory reading %s", source->path);
  for (int sample = 0; is_read && sample < SAMPLED_ROWS; sample++) {
    is_read = netc_read_rows(source, (source->rows - 1) * sample / (SAMPLED_ROWS - 1), 1, row, problem);
    for (int64_t at = 0; is_read && at < source->row_elements;
         at += 1 + source->row_elements / SAMPLED_ELEMENTS) {
      const float value = (float)netc_load_number(row, source->input->type, at);
      *checksum = crc32(*checksum, (const Bytef *)&value, sizeof value);
    }
  }
  free(row);
  return is_read;
}

bool netc_take_fingerprint(const netc_dataset *dataset, int64_t *fingerprint, netc_problem *problem) {
  uLong checksum = 0;
  for (int slot = 0; slot < netc_description.input_count; slot++) {
    const netc_source *source = &dataset->sources[slot];
    if (source->input && !source->album.count && !add_to_checksum(source, &checksum, problem))
      return false;
  }
  *fingerprint = (int64_t)checksum;
  return true;
}

size_t netc_bytes_of_row(const netc_dataset *dataset) {
  size_t bytes = 0;
  for (int slot = 0; slot < netc_description.input_count; slot++)
    bytes += netc_batched_source(dataset, slot) ? dataset->sources[slot].row_bytes : 0;
  return bytes;
}

const netc_source *netc_find_images(const netc_dataset *dataset) {
  for (int slot = 0; slot < netc_description.input_count; slot++)
    if (dataset->sources[slot].album.count)
      return &dataset->sources[slot];
  return NULL;
}
