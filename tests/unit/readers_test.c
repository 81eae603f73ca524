// The readers of data files, through the sources that the executable opens.
#include <math.h>
#include <stdio.h>

#include "driver/files.h"
#include "fuzz/readers.h"
#include "harness.h"
#include "io/csv_numbers.h"
#include "io/source.h"

enum { BATCH = 2 };

typedef struct {
  bool is_read;
  int64_t rows;
  double *values;
  const char *classes; // as JSON, or ""
  netc_problem problem;
} Reading;

#define ROWS_OF(element, ...)                                                                                \
  (&(netc_tensor){.name = "x",                                                                               \
                  .type = NETC_TYPE_##element,                                                               \
                  .rank = sizeof(int64_t[]){BATCH, __VA_ARGS__} / sizeof(int64_t),                           \
                  .shape = {BATCH, __VA_ARGS__},                                                             \
                  .batched = true})

static void remove_scratch(void *folder) {
  remove_folder(folder);
}

static const char *scratch_folder(void) {
  const char *folder = make_private_folder(test_arena, getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
  at_test_end(remove_scratch, (void *)folder);
  return folder;
}

static const char *put_file(const char *folder, const char *name, const char *text) {
  const char *path = join_path(test_arena, folder, name);
  CU_ASSERT_FATAL(write_file(test_arena, path, text, strlen(text)));
  return path;
}

static Reading read_source(netc_request request) {
  Reading reading = {.classes = ""};
  netc_source source;
  if (netc_open_source(&source, &request, &reading.problem)) {
    const int64_t count = source.rows * source.row_elements;
    double *rows = NEW_ARRAY(test_arena, double, count);
    reading.is_read = netc_read_rows(&source, 0, source.rows, rows, &reading.problem);
    reading.rows = source.rows;
    reading.values = NEW_ARRAY(test_arena, double, count);
    for (int64_t at = 0; at < count; at++)
      reading.values[at] = netc_load_number(rows, request.input->type, at);
    char *classes = json_dumps(source.classes, JSON_COMPACT);
    reading.classes = arena_printf(test_arena, "%s", classes ? classes : "");
    free(classes);
  }
  netc_close_source(&source);
  return reading;
}

static void expect_values(const char *what, Reading reading, int64_t rows, const double *values, int count,
                          double tolerance) {
  if (!reading.is_read || reading.rows != rows)
    abandon_test("%s: %d rows; %s", what, (int)reading.rows, reading.is_read ? "" : reading.problem.text);
  for (int at = 0; at < count; at++)
    if (!(fabs(reading.values[at] - values[at]) <= tolerance))
      abandon_test("%s: element %d is %g, not %g", what, at, reading.values[at], values[at]);
}

static void expect_refusal(Reading reading, const char *message) {
  if (reading.is_read || !strstr(reading.problem.text, message))
    abandon_test("wanted '%s', got '%s'", message, reading.is_read ? "no refusal" : reading.problem.text);
}

static TextList samples(const char *kind) {
  TextList paths = list_files(test_arena, ".", arena_printf(test_arena, "tests/data/%s", kind));
  CU_ASSERT_FATAL(paths.count > 1);
  return paths;
}

TEST(readers, every_kind_of_array_gives_the_same_rows) {
  double counting[24];
  for (int at = 0; at < COUNT_OF(counting); at++)
    counting[at] = at;
  const netc_tensor *inputs[] = {ROWS_OF(F32, 2, 3), ROWS_OF(F64, 1, 2, 3), ROWS_OF(I32, 6),
                                 ROWS_OF(U8, 2, 3, 1)};
  const TextList paths = samples("array");
  EACH (path, paths)
    for (int at = 0; at < COUNT_OF(inputs); at++)
      expect_values(path, read_source((netc_request){.input = inputs[at], .path = path}), 4, counting, 24, 0);
}

TEST(readers, an_array_of_another_shape_is_refused) {
  expect_refusal(read_source((netc_request){.input = ROWS_OF(F32, 3, 2), .path = "tests/data/array/f4.npy"}),
                 "its shape is [4, 2, 3], but the input 'x' takes rows of [3, 2]");
}

static Reading read_table(const char *text, const netc_tensor *input, const char *columns) {
  const char *path = put_file(scratch_folder(), "table.csv", text);
  return read_source((netc_request){.input = input, .path = path, .part = columns});
}

TEST(readers, tables_as_people_save_them) {
  static const char *const tables[] = {
      "a,b,kind\n1.5,2,dog\n-3,40,cat\n5,6,dog\n",
      "1.5,2,dog\n-3,40,cat\n5,6,dog",
      "\uFEFF1.5,2,dog\r\n-3,40,cat\r\n5,6,dog\r\n",
      "a,b,kind\r1.5,2,dog\r-3,40,cat\r5,6,dog\r",
      "a;b;kind\n1,5;2;dog\n-3;40;cat\n5;6;dog\n",
      "a\tb\tkind\n1.5\t2\tdog\n-3\t4e1\tcat\n5\t6\tdog\n",
      "\"a\",\"b, \"\"cm\"\"\",\"kind\"\n\"1,5\",\"2\",\"dog\"\n\"-3\",\"40\",\"cat\"\n\"5\",\"6\",\"dog\"\n",
      "a , b , kind\n 1.5 , +2 , dog \n\n -3 , 40 , cat\n   \n5,6,dog\n\n\n",
      "My pets\n\na,b,kind\n1.5,2,dog\n-3,40,cat\n5,6,dog\n",
      "My pets,,,\n,,,\na,b,kind,\n1.5,2,dog,\n-3,40,cat,\n5,6,dog,\n,,,\n",
      "sep=;\na;b;kind\n1.5;2;dog\n-3;40;cat\n5;6;dog\n",
      "1.5   2  dog\n-3   40  cat\n5    6  dog\n",
  };
  for (int at = 0; at < COUNT_OF(tables); at++) {
    const Reading classes = read_table(tables[at], ROWS_OF(I32, 1), "2");
    expect_values(tables[at], read_table(tables[at], ROWS_OF(F32, 2), "0-1"), 3,
                  (double[]){1.5, 2, -3, 40, 5, 6}, 6, 0);
    expect_values(tables[at], classes, 3, (double[]){1, 0, 1}, 3, 0);
    CU_ASSERT_STRING_EQUAL(classes.classes, "[\"cat\",\"dog\"]");
  }
}

TEST(readers, columns_come_in_the_order_asked_for) {
  expect_values("names", read_table("a,b,c\n1,2,3\n4,5,6\n", ROWS_OF(F32, 3), "c,0-1"), 2,
                (double[]){3, 1, 2, 6, 4, 5}, 6, 0);
}

TEST(readers, wrong_or_ambiguous_tables_name_the_line_and_the_cause) {
  const struct {
    const char *text;
    const netc_tensor *input;
    const char *message;
  } cases[] = {
      {"a,b\n1,2\n3,\n5,6\n", ROWS_OF(F32, 2), "table.csv: line 3, column 1 (b): the cell is empty"},
      {"a,b\n1,2\n3\n5,6\n", ROWS_OF(F32, 2), "line 3 has 1 cell, but the table has 2 columns"},
      {"a,b\n1,2\n3,4,5\n5,6\n", ROWS_OF(F32, 2), "line 3 has 3 cells"},
      {"1,2\n3,4.5\n", ROWS_OF(I32, 2), "line 2, column 1: 4.5 is not a whole number"},
      {"1,2\n300,4\n", ROWS_OF(U8, 2), "line 2, column 0: 300 does not fit a byte"},
      {"1,2\n3,1e60\n", ROWS_OF(F32, 2), "too large for a 32-bit float"},
      {"a,b\n1,2\n3,NA\n5,6\n", ROWS_OF(F32, 2), "line 3, column 1 (b): 'NA' is not a number"},
      {"1,x\n3,4\n5,6\n", ROWS_OF(F32, 2), "line 1 could be a header or data"},
      {"a;b\n1,234;2\n5;6\n", ROWS_OF(F32, 2), "could mark decimals or thousands"},
      {"a;b\n1,5;2.5\n5;6\n", ROWS_OF(F32, 2), "mixes points and commas"},
      {"a,b\n1,2\n\"3,4\n5,6\n", ROWS_OF(F32, 2), "line 3: a quote is never closed"},
      {"kind\ncat\n3\ncat\n", ROWS_OF(I32, 1), "mixes numbers and class names"},
      {"a;b\n1.200;2\n5;6\n", ROWS_OF(F32, 2), "the point in '1.200' could mark decimals or thousands"},
      {"kind\ncat\ndog\nCat.\n", ROWS_OF(I32, 1),
       "line 4, column 0 (kind): 'Cat.' looks like the class 'cat'"},
      {"kind\ncat\nN/A\ncat\n", ROWS_OF(I32, 1), "'N/A' looks like a missing value"},
      {"a,b\n", ROWS_OF(F32, 2), "no rows under its header"},
      {"a,b,c\n1,2,cat\n", ROWS_OF(F32, 2), "takes 2 of its columns, not 3"},
  };
  for (int at = 0; at < COUNT_OF(cases); at++)
    expect_refusal(read_table(cases[at].text, cases[at].input, NULL), cases[at].message);
  expect_refusal(read_table("a,b\n1,2\n", ROWS_OF(F32, 1), "c"), "no column 'c'; its header has 'a', 'b'");
}

TEST(readers, numbers_are_rounded_as_strtod_does) {
  const char *const texts[] = {
      "0.1", "-123456.789012345", "9007199254740993", "0.30000000000000004", ".5", "7.", "1e-320"};
  for (int at = 0; at < COUNT_OF(texts); at++) {
    netc_number number;
    CU_ASSERT(netc_parse_number(texts[at], &number) && number.value == strtod(texts[at], NULL));
  }
}

TEST(readers, known_classes_keep_their_numbers) {
  const char *folder = scratch_folder();
  netc_request request = {.input = ROWS_OF(I32, 1), .known_classes = json_pack("[sss]", "ant", "bee", "cat")};
  request.path = put_file(folder, "fewer.csv", "cat\nbee\n");
  const Reading fewer = read_source(request);
  request.path = put_file(folder, "other.csv", "cat\ndog\n");
  const Reading other = read_source(request);
  json_decref(request.known_classes);
  expect_values("fewer", fewer, 2, (double[]){2, 1}, 2, 0);
  expect_refusal(other, "'dog' is not one of the 3 classes");
}

TEST(readers, an_accent_saved_either_way_is_one_class) {
  const char *path = put_file(scratch_folder(), "drinks.csv", "tea\ncafe\u0301\ncaf\u00e9\ntea\n");
  const Reading labels = read_source((netc_request){.input = ROWS_OF(I32, 1), .path = path});
  expect_values("labels", labels, 4, (double[]){1, 0, 0, 1}, 4, 0);
}

static Reading read_image(const char *path, const netc_tensor *input) {
  return read_source((netc_request){.input = input, .path = path});
}

// Scaled to 8 x 8, the corner pixels see only their own quarter.
TEST(readers, every_kind_of_image_gives_the_same_pixels) {
  const double colours[] = {255, 0, 0, 0, 255, 0, 0, 0, 255, 255, 255, 255}, greys[] = {76, 150, 29, 255};
  const int corners[] = {0, 7, 56, 63};
  const TextList paths = samples("image");
  EACH (path, paths) {
    const Reading planes = read_image(path, ROWS_OF(U8, 3, 8, 8)),
                  grey = read_image(path, ROWS_OF(F32, 8, 8));
    const Reading interleaved = read_image(path, ROWS_OF(U8, 8, 8, 3));
    CU_ASSERT_FATAL(planes.is_read && grey.is_read && interleaved.is_read);
    for (int at = 0; at < COUNT_OF(colours); at++) {
      const int corner = corners[at / 3], channel = at % 3;
      const double wanted = strstr(path, "grey") ? greys[at / 3] : colours[at];
      CU_ASSERT_DOUBLE_EQUAL(planes.values[channel * 64 + corner], wanted, 3);
      CU_ASSERT_DOUBLE_EQUAL(interleaved.values[corner * 3 + channel], wanted, 3);
      CU_ASSERT_DOUBLE_EQUAL(grey.values[corner], greys[at / 3], 3);
    }
  }
}

TEST(readers, an_image_is_cropped_about_its_middle) {
  const Reading strip = read_image("tests/data/image/grey.png", ROWS_OF(U8, 1, 16, 2));
  expect_values("top", strip, 1, (double[]){76, 150}, 2, 0);
}

TEST(readers, subfolders_are_classes) {
  const char *folder = scratch_folder();
  const char *const names[] = {"dog/1.JPG",     "dog/more/2.png", "cat/1.jpeg",
                               "cat/Thumbs.db", "cat/._1.jpeg",   ".git/x.png"};
  for (int at = 0; at < COUNT_OF(names); at++)
    put_file(folder, names[at], "-");
  const Reading labels = read_image(folder, ROWS_OF(I32, 1));
  expect_values("labels", labels, 3, (double[]){0, 1, 1}, 3, 0);
  CU_ASSERT_STRING_EQUAL(labels.classes, "[\"cat\",\"dog\"]");
  expect_refusal(read_image(folder, ROWS_OF(U8, 3, 4, 4)), "cat/1.jpeg: it is neither a PNG nor a JPEG");
  put_file(folder, "loose.png", "-");
  expect_refusal(read_image(folder, ROWS_OF(I32, 1)), "loose.png has no class");
}

TEST(readers, text_is_cut_into_rows_whatever_its_line_ends) {
  const char *const texts[] = {"ab\ncd\ne", "\uFEFFab\r\ncd\r\ne"};
  for (int at = 0; at < COUNT_OF(texts); at++) {
    const netc_request request = {.input = ROWS_OF(U8, 3),
                                  .path = put_file(scratch_folder(), "book.txt", texts[at])};
    expect_values(texts[at], read_source(request), 2, (double[]){'a', 'b', '\n', 'c', 'd', '\n'}, 6, 0);
  }
}

// The bytes get an allocation of their own size, so that a sanitizer sees any read past them.
static bool is_accepted(const char *path, const char *bytes, size_t size) {
  netc_bytes content = {memcpy(malloc(size + !size), bytes, size), size};
  netc_problem problem = {""};
  const bool is_read = strstr(path, ".npy")           ? read_npy_bytes(content, &problem)
                       : strstr(path, ".safetensors") ? read_safetensors_bytes(content, &problem)
                       : strstr(path, "idx")          ? read_idx_bytes(content, &problem)
                       : strstr(path, ".csv")         ? read_csv_bytes(content, &problem)
                                                      : read_image_bytes(content, &problem);
  free((void *)content.bytes);
  CU_ASSERT(is_read || *problem.text);
  return is_read;
}

// A table that is cut short may still be a table.
TEST(readers, damage_is_refused_or_harmless) {
  const char *const kinds[] = {"array", "csv", "image"};
  for (int kind = 0; kind < COUNT_OF(kinds); kind++) {
    const TextList paths = samples(kinds[kind]);
    EACH (path, paths) {
      size_t size;
      char *bytes = read_file(test_arena, path, &size);
      for (size_t at = 0; at < size; at++) {
        if (is_accepted(path, bytes, at) && !ends_with(path, ".csv"))
          abandon_test("%s is accepted when cut to %zu bytes", path, at);
        bytes[at] ^= 0x24;
        is_accepted(path, bytes, size);
        bytes[at] ^= 0x24;
      }
    }
  }
}
