// Finds out what kind of file an input is given, and how its contents make rows.
#include "source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "formats.h"
#include "safetensors.h"

typedef struct {
  int rank;
  int64_t sizes[NETC_MAX_RANK];
} Dimensions;

static int row_rank(const netc_tensor *input) {
  return input->rank - input->batched;
}

static const int64_t *row_shape(const netc_tensor *input) {
  return input->shape + input->batched;
}

static Dimensions squeeze(int rank, const int64_t *shape) {
  Dimensions kept = {0};
  for (int axis = 0; axis < rank; axis++)
    if (shape[axis] != 1)
      kept.sizes[kept.rank++] = shape[axis];
  return kept;
}

// Axes of size 1 do not count, and either side may be flat.
static bool is_one_row(const netc_source *source, int rank, const int64_t *shape) {
  Dimensions given = squeeze(rank, shape),
             wanted = squeeze(row_rank(source->input), row_shape(source->input));
  return netc_count(rank, shape) == source->row_elements &&
         (given.rank < 2 || wanted.rank < 2 || memcmp(given.sizes, wanted.sizes, sizeof given.sizes) == 0);
}

static bool count_rows(netc_source *source, netc_problem *problem) {
  const netc_tensor *input = source->input;
  const netc_array *array = &source->array;
  if (input->batched && array->rank && is_one_row(source, array->rank - 1, array->shape + 1))
    source->rows = array->shape[0];
  else if (is_one_row(source, array->rank, array->shape))
    source->rows = 1;
  else
    return NETC_REFUSE(problem, "its shape is %s, but the input '%s' takes %s%s",
                       netc_format_shape(array->rank, array->shape).text, input->name,
                       input->batched ? "rows of " : "",
                       netc_format_shape(row_rank(input), row_shape(input)).text);
  return source->rows || NETC_REFUSE(problem, "it has no rows");
}

static bool parse_table(netc_source *source, netc_bytes content, const netc_request *request,
                        netc_problem *problem) {
  netc_csv_request wanted = {request->part, source->input->type, request->known_classes, request->hints};
  bool parsed = netc_parse_csv(content, &wanted, &source->array, &source->classes, problem);
  free(source->decoded);
  source->decoded = (void *)source->array.bytes;
  int64_t columns =
      source->array.shape[1]; // known even where a cell is wrong, as one in a stray column may be
  if (columns && source->input->batched && columns != source->row_elements)
    return NETC_REFUSE(problem,
                       "the input '%s' takes %" PRId64 " of its columns, not %" PRId64
                       ": choose them by number or name, as in %s=%s:0-%" PRId64,
                       source->input->name, source->row_elements, columns, source->input->name, source->path,
                       source->row_elements - 1);
  return parsed;
}

// A text whose first line ends in CRLF is read with LF for each CRLF.
static bool unify_line_ends(netc_source *source, netc_bytes *text) {
  const unsigned char *end = memchr(text->bytes, '\n', text->size < 1 << 16 ? text->size : 1 << 16);
  if (!end || end == text->bytes || end[-1] != '\r')
    return true;
  unsigned char *unified = malloc(text->size);
  if (!unified)
    return false;
  size_t size = 0;
  for (size_t at = 0; at < text->size; at++)
    if (text->bytes[at] != '\r' || at + 1 == text->size || text->bytes[at + 1] != '\n')
      unified[size++] = text->bytes[at];
  free(source->decoded);
  source->decoded = unified;
  *text = (netc_bytes){unified, size};
  return true;
}

static bool cut_text(netc_source *source, netc_bytes content, netc_problem *problem) {
  netc_bytes text = netc_skip_byte_order_mark(content);
  if (source->input->type != NETC_TYPE_U8)
    return NETC_REFUSE(problem, "text needs a byte input, which '%s' is not; for a table, name the file .csv",
                       source->input->name);
  if (!unify_line_ends(source, &text))
    return NETC_REFUSE(problem, "out of memory");
  if (text.size < source->row_bytes)
    return NETC_REFUSE(problem, "its %zu bytes are too few for one row of %zu", text.size, source->row_bytes);
  source->array = (netc_array){.element = netc_element_of(NETC_TYPE_U8),
                               .rank = 2,
                               .shape = {(int64_t)(text.size / source->row_bytes), source->row_elements},
                               .bytes = text.bytes};
  source->unused_bytes = text.size % source->row_bytes;
  return true;
}

// Tables and text are known by their names, and the others by their first bytes.
static bool parse_content(netc_source *source, const netc_request *request, netc_problem *problem) {
  netc_bytes content = source->file.content;
  if (netc_is_gzip(content)) {
    bool whole = netc_gunzip(source->file.content, &content, problem);
    source->decoded = (void *)content.bytes;
    if (!whole)
      return false;
  }
  if (netc_has_extension(source->path, ".csv .tsv .csv.gz .tsv.gz") || request->part)
    return parse_table(source, content, request, problem);
  if (netc_has_extension(source->path, ".txt .txt.gz"))
    return cut_text(source, content, problem);
  if (netc_is_npy(content) || netc_has_extension(source->path, ".npy"))
    return netc_parse_npy(content, &source->array, problem);
  if (netc_is_idx(content))
    return netc_parse_idx(content, &source->array, problem);
  if (netc_has_extension(source->path, ".npz"))
    return NETC_REFUSE(problem, "it is a zip archive of .npy files: unzip it, and give those");
  return NETC_REFUSE(problem, "it is not .safetensors, .npy, IDX, .csv, .txt, PNG or JPEG");
}

static bool open_tensor(netc_source *source, const char *name, netc_problem *problem) {
  netc_safetensors tensors;
  bool found = netc_open_safetensors(&tensors, source->path, problem) &&
               netc_find_array(&tensors, name, &source->array, problem);
  source->file = tensors.file;
  tensors.file = (netc_file){0};
  netc_close_safetensors(&tensors);
  return found && (count_rows(source, problem) ||
                   NETC_REFUSE(problem, "%s, tensor '%s': %s", source->path, name, problem->text));
}

bool netc_is_folder(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool netc_extend_source(netc_source *source, const char *path, netc_problem *problem) {
  if (!(netc_is_folder(path) ? netc_add_folder : netc_add_image)(&source->album, path, problem))
    return false;
  source->rows = source->album.count;
  return source->input->batched || source->rows == 1 ||
         NETC_REFUSE(problem, "%s: the input '%s' takes one image", path, source->input->name);
}

static bool open_images(netc_source *source, netc_problem *problem) {
  const netc_tensor *input = source->input;
  int skipped = row_rank(input) == 4 && *row_shape(input) == 1; // a batch of one, spelled out
  if (!netc_find_frame(&source->frame, input->type, row_rank(input) - skipped, row_shape(input) + skipped))
    return NETC_REFUSE(problem,
                       "%s: the input '%s' has rows of %s, but an image needs [1, 3 or 4, height, width]",
                       source->path, input->name, netc_format_shape(row_rank(input), row_shape(input)).text);
  return netc_extend_source(source, source->path, problem);
}

bool netc_takes_labels(const netc_tensor *input) {
  return input->batched && input->type == NETC_TYPE_I32 && netc_count(row_rank(input), row_shape(input)) == 1;
}

static bool open_labels(netc_source *source, json_t *known_classes, netc_problem *problem) {
  netc_album album = {0};
  if (netc_add_folder(&album, source->path, problem)) {
    source->decoded = calloc((size_t)album.count, sizeof(int32_t));
    if (source->decoded)
      source->classes = netc_label_album(&album, source->path, known_classes, source->decoded, problem);
    else
      netc_describe(problem, "out of memory listing %s", source->path);
  }
  source->rows = album.count;
  source->array = (netc_array){
      .element = netc_element_of(NETC_TYPE_I32), .rank = 1, .shape = {album.count}, .bytes = source->decoded};
  netc_free_album(&album);
  return source->classes != NULL;
}

static bool open_file(netc_source *source, const netc_request *request, netc_problem *problem) {
  if (!netc_open_file(&source->file, source->path, problem))
    return false;
  if (netc_is_image(source->file.content))
    return open_images(source, problem);
  if (!parse_content(source, request, problem) || !count_rows(source, problem))
    return NETC_REFUSE(problem, "%s: %s", source->path, problem->text);
  if (source->decoded)
    netc_close_file(&source->file);
  return true;
}

bool netc_open_source(netc_source *source, const netc_request *request, netc_problem *problem) {
  const netc_tensor *input = request->input;
  *source = (netc_source){.input = input, .path = request->path};
  source->row_elements = netc_count(row_rank(input), row_shape(input));
  source->row_bytes = (size_t)source->row_elements * (size_t)netc_element_of(input->type).width;
  if (netc_has_extension(source->path, ".safetensors"))
    return open_tensor(source, request->part ? request->part : input->name, problem);
  if (!netc_is_folder(source->path))
    return open_file(source, request, problem);
  if (netc_takes_labels(input))
    return open_labels(source, request->known_classes, problem);
  return open_images(source, problem);
}

void netc_close_source(netc_source *source) {
  json_decref(source->classes);
  netc_free_album(&source->album);
  netc_close_file(&source->file);
  free(source->decoded);
  *source = (netc_source){0};
}
