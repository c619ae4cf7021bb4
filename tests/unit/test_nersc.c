/* Tests NERSC headers as other programs and people write them. */
#include "support.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define DIMENSIONS "DIMENSION_1 = 4\nDIMENSION_2 = 6\nDIMENSION_3 = 8\nDIMENSION_4 = 12\n"
#define HEADER(lines) "BEGIN_HEADER\n" DIMENSIONS "DATATYPE = 4D_SU3_GAUGE\n" lines "END_HEADER\n"

#define STATING(plaquette)                                                                         \
  "BEGIN_HEADER\n" DIMENSIONS "DATATYPE = 4D_SU3_GAUGE_3x3\nFLOATING_POINT = IEEE64BIG\n"          \
  "PLAQUETTE = " plaquette "\nEND_HEADER\n"

enum { LINKS = 4 * 4 * 6 * 8 * 12 };

static struct gauge_header header;

/* Reads the header of a file that has `count` bytes of `text`, and then zeros up to `bytes`. */
static enum status parse_file(const char *text, size_t count, size_t bytes) {
  const struct file file = {.descriptor = memfd_create("nersc", 0), .bytes = (int64_t)bytes};
  ASSERT_OK(file_write(&file, text, count, 0, &test_error));
  ck_assert_int_eq(ftruncate(file.descriptor, file.bytes), 0);
  const enum status status = header_read(&file, NULL, &header, &test_error);
  close(file.descriptor);
  return status;
}

/* The file gets room for links of three rows of doubles. */
static enum status parse(const char *text) {
  return parse_file(text, strlen(text), strlen(text) + sizeof(double[LINKS][MATRIX_REALS]));
}

START_TEST(spelling_and_line_ends_do_not_matter) {
  const char *text = "\xef\xbb\xbf\r\nbegin_header \r\n\r\n  dimension_1=4\r\nDIMENSION_2\t= 6\r\n"
                     "DIMENSION_3 = 8\r\nDIMENSION_4 = 12\r\nDataType = 4d_su3_gauge_3X3\r\n"
                     "CREATOR = a = b\r\nno equals sign\r\nSTORAGE_FORMAT =\r\n"
                     "CHECKSUM = 0xAB\r\nPLAQUETTE  = 5.5e-1\r\nLINK_TRACE =\r\n"
                     "FLOATING_POINT = ieee64little\r\nEND_HEADER\r\n";
  ASSERT_OK(parse(text));
  ck_assert(!memcmp(header.payload.lattice, (int[]){4, 6, 8, 12}, sizeof header.payload.lattice));
  ck_assert_int_eq(header.payload.offset, strlen(text));
  ck_assert(!header.payload.two_rows && header.payload.precision == 64 &&
            !header.payload.big_endian);
  ck_assert(header.has_checksum && header.checksum.word[0] == 0xab);
  ck_assert(header.plaquette == 0.55 && isnan(header.link_trace));
}
END_TEST

START_TEST(an_unstated_byte_order_is_read_from_the_first_link) {
  const bool big_endian = _i % 2;
  char text[1024] = {0};
  const int length =
      snprintf(text, sizeof text, HEADER("%s"), _i / 2 ? "FLOATING_POINT = IEEE32\n" : "");
  memcpy(text + length, big_endian ? "\x3f\x80\0\0" : "\0\0\x80\x3f", sizeof(float));
  ASSERT_OK(parse_file(text, sizeof text, length + sizeof(float[LINKS][TWO_ROW_REALS])));
  ck_assert(header.payload.precision == 32 && header.payload.big_endian == big_endian);
  ck_assert(!header.has_checksum);
}
END_TEST

START_TEST(a_bad_header_is_refused_by_name) {
  const char *examples[][2] = {
      {"", "format is unknown"},
      {"title\nBEGIN_HEADER\n", "format is unknown"},
      {"BEGIN_HEADER\n" DIMENSIONS, "no END_HEADER"},
      {"BEGIN_HEADER\n" DIMENSIONS "END_HEADER\n", "lacks DATATYPE"},
      {"BEGIN_HEADER\nDIMENSION_1 = -4\nEND_HEADER\n", "DIMENSION_1 as \"-4\""},
      {"BEGIN_HEADER\nDIMENSION_1 = 99999999999999999999\nEND_HEADER\n", "not a lattice extent"},
      {HEADER("DIMENSION_2 = 4\n"), "DIMENSION_2 twice"},
      {HEADER("FLOATING_POINT = IEEE16\x1b[2J\n"), "FLOATING_POINT as \"IEEE16?[2J\""},
      {HEADER("CHECKSUM = 123456789\n"), "CHECKSUM"},
  };
  for (int i = 0; i < COUNT(examples); i++)
    ASSERT_FAILS(parse(examples[i][0]), STATUS_INPUT, examples[i][1]);
}
END_TEST

START_TEST(an_unreadable_plaquette_is_refused_unless_ignored) {
  const char *examples[][2] = {{STATING("0,59"), "PLAQUETTE as \"0,59\""},
                               {STATING("nan"), "not a number"}};
  for (int i = 0; i < COUNT(examples); i++) {
    ASSERT_OK(parse(examples[i][0]));
    struct gauge_file_info info = {.header = header, .plaquette = 0.59};
    ASSERT_FAILS(info_check_stated(&info, false, &test_error), STATUS_INPUT, examples[i][1]);
    ASSERT_OK(info_check_stated(&info, true, &test_error));
    ck_assert(info.plaquette_ignored);
  }
}
END_TEST

START_TEST(a_name_cannot_add_a_line_to_the_header) {
  const struct gauge_write_options options = {
      FORMAT_NERSC, 64, {"x\nEND_HEADER\n", .trajectory = 12}};
  struct gauge_file_info written = {.plaquette = 0.5, .link_trace = -0.25};
  ASSERT_OK(header_plan(&options, (int[]){4, 6, 8, 12}, &written.header, &test_error));
  struct frame frame;
  info_frame(&written, (struct checksum){.word = {0x1f}}, &frame);
  ASSERT_OK(parse(frame.head));
  ck_assert_int_eq(header.payload.offset, written.header.payload.offset);
  ck_assert(header.checksum.word[0] == 0x1f && header.label.trajectory == 12);
  ck_assert(header.plaquette == 0.5 && header.link_trace == -0.25);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_test(cases, spelling_and_line_ends_do_not_matter);
  tcase_add_loop_test(cases, an_unstated_byte_order_is_read_from_the_first_link, 0, 4);
  tcase_add_test(cases, a_bad_header_is_refused_by_name);
  tcase_add_test(cases, an_unreadable_plaquette_is_refused_unless_ignored);
  tcase_add_test(cases, a_name_cannot_add_a_line_to_the_header);
}
