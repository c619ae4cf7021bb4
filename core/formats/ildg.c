/* ILDG and plain SciDAC files consist of LIME records. One holds the links; others describe
 * them. */
#include "base/text.h"
#include "core/formats/header.h"
#include "core/formats/lime.h"
#include "core/formats/xml.h"
#include "core/model/site_name.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { MAX_TEXT_BYTES = 65536, MAX_CANDIDATES = 16 };

struct reader {
  const struct file *file;
  const int *lattice; /* for a file that states none, or NULL */
  struct lime_index index;
  int links; /* the binary record in question */
  char text[MAX_TEXT_BYTES + 1];
  size_t length;
};

static bool is_binary(const struct lime_record *record) {
  return strcasecmp(record->type, "ildg-binary-data") == 0 ||
         strcasecmp(record->type, "scidac-binary-data") == 0;
}

/* Finds the nearest record of a type in one direction. `own` stops at the next binary record. */
static const struct lime_record *nearest(const struct reader *reader, const char *type, int step,
                                         bool own) {
  for (int i = reader->links + step; i >= 0 && i < reader->index.count; i += step) {
    const struct lime_record *record = &reader->index.records[i];
    if (strcasecmp(record->type, type) == 0)
      return record;
    if (own && is_binary(record))
      break;
  }
  return NULL;
}

/* Descriptions belong before the links, but some writers put them after. */
static const struct lime_record *description(const struct reader *reader, const char *type) {
  const struct lime_record *before = nearest(reader, type, -1, false);
  return before ? before : nearest(reader, type, 1, true);
}

/* An absent record reads as an empty one. */
static enum status read_text(struct reader *reader, const struct lime_record *record,
                             struct error *error) {
  reader->length = !record ? 0 : record->bytes < MAX_TEXT_BYTES ? record->bytes : MAX_TEXT_BYTES;
  reader->text[reader->length] = '\0';
  return file_read(reader->file, reader->text, reader->length, record ? record->offset : 0, error);
}

static enum status read_xml(struct reader *reader, const struct lime_record *record,
                            struct xml_element *wanted, struct error *error) {
  TRY(read_text(reader, record, error));
  xml_find(reader->text, reader->length, wanted);
  return STATUS_OK;
}

static enum status bad_element(const char *type, const struct xml_element *element,
                               const char *expected, struct error *error) {
  return error_set(error, STATUS_INPUT, "its header %s gives %s as \"%s\", which is not %s", type,
                   element->name, element->text, expected);
}

/* Reads the lattice from four elements. `found` is false if one of them is absent. */
static enum status take_extents(const char *type, const struct xml_element extents[4],
                                int lattice[4], bool *found, struct error *error) {
  *found = true;
  for (int mu = 0; mu < 4; mu++) {
    *found &= extents[mu].text[0] != '\0';
    if (extents[mu].text[0] && !text_int(extents[mu].text, 1, MAX_FILE_EXTENT, &lattice[mu]))
      return bad_element(type, &extents[mu], "a lattice extent", error);
  }
  return STATUS_OK;
}

static enum status read_scidac_lattice(struct reader *reader, int lattice[4], bool *found,
                                       struct error *error) {
  static const char TYPE[] = "scidac-private-file-xml", GRID_TYPE[] = "grid-format";
  struct xml_element dims[] = {{.name = "dims"}, {0}};
  TRY(read_xml(reader, description(reader, TYPE), dims, error));
  *found = dims->text[0] != '\0';
  if (*found) {
    struct xml_element copy = *dims;
    char *rest = copy.text;
    for (int mu = 0; mu < 4; mu++)
      if (!rest || !text_int(strsep(&rest, " "), 1, MAX_FILE_EXTENT, &lattice[mu]) ||
          (mu == 3 && rest))
        return bad_element(TYPE, dims, "four lattice extents", error);
    return STATUS_OK;
  }
  /* Grid may leave that record out. The first list in its own is the lattice. */
  struct xml_element list[] = {
      {.name = "elem"}, {.name = "elem"}, {.name = "elem"}, {.name = "elem"}, {0}};
  TRY(read_xml(reader, description(reader, GRID_TYPE), list, error));
  return take_extents(GRID_TYPE, list, lattice, found, error);
}

/* Propagators and sources come in the same container, and may even have the size of links. */
static enum status refuse_other_field(struct reader *reader, struct error *error) {
  static const char *const TYPES[] = {"propagator-type", "source-type", "etmc-propagator-format",
                                      "etmc-source-format", NULL};
  static const char *const DATATYPES[] = {"Dirac", "Fermion", "Propagator", "ColorVector", NULL};
  if (strcasecmp(reader->index.records[reader->links].type, "ildg-binary-data") == 0)
    return STATUS_OK;
  struct xml_element said[] = {{.name = "datatype"}, {0}};
  TRY(read_xml(reader, description(reader, "scidac-private-record-xml"), said, error));
  for (const char *const *word = DATATYPES; *word; word++)
    if (strcasestr(said->text, *word))
      return error_set(error, STATUS_INPUT, "it is no gauge field: its datatype is %s", said->text);
  for (const char *const *type = TYPES; *type && !said->text[0]; type++)
    if (nearest(reader, *type, -1, false))
      return error_set(error, STATUS_INPUT,
                       "it is no gauge field: it has a %s record, as a spinor field does", *type);
  return STATUS_OK;
}

static enum status read_layout(struct reader *reader, struct gauge_header *header,
                               struct error *error) {
  static const char TYPE[] = "ildg-format";
  enum { FIELD = 4, BITS, ROWS };
  struct xml_element said[] = {
      {.name = "lx"},    {.name = "ly"},        {.name = "lz"},   {.name = "lt"},
      {.name = "field"}, {.name = "precision"}, {.name = "rows"}, {0}};
  const struct lime_record *format = description(reader, TYPE);
  header->format = format ? FORMAT_ILDG : FORMAT_SCIDAC;
  TRY(refuse_other_field(reader, error));
  TRY(read_xml(reader, format, said, error));
  if (said[FIELD].text[0] && strcasecmp(said[FIELD].text, "su3gauge") != 0)
    return bad_element(TYPE, &said[FIELD], "su3gauge", error);

  struct payload *payload = &header->payload;
  bool found;
  TRY(take_extents(TYPE, said, payload->lattice, &found, error));
  if (!found)
    TRY(read_scidac_lattice(reader, payload->lattice, &found, error));
  header->lattice_assumed = !found;
  if (!found && !reader->lattice)
    return error_set(error, STATUS_INPUT,
                     "no header states its lattice, as lx, ly, lz and lt in ildg-format or as dims "
                     "in scidac-private-file-xml; give it with --lattice X,Y,Z,T");
  if (!found)
    memcpy(payload->lattice, reader->lattice, sizeof payload->lattice);
  payload->two_rows = strcmp(said[ROWS].text, "2") == 0;

  const struct lime_record *links = &reader->index.records[reader->links];
  payload->offset = links->offset;
  payload->precision = 32;
  if (payload_bytes(payload) != links->bytes)
    payload->precision = 64;
  /* A word such as "double" leaves it to the size. */
  if (text_int(said[BITS].text, INT32_MIN, INT32_MAX, &payload->precision) &&
      payload->precision != 32 && payload->precision != 64)
    return bad_element(TYPE, &said[BITS], "32 or 64", error);
  if (payload_bytes(payload) == links->bytes)
    return STATUS_OK;
  if (!found)
    return error_set(error, STATUS_INPUT,
                     "no header states its lattice, and the %" PRId64
                     " bytes of its %s do not fit the lattice %s",
                     links->bytes, links->type, lattice_name(payload->lattice).text);
  return error_set(error, STATUS_INPUT,
                   "the size of its %s is %" PRId64 " bytes, but its header implies %" PRId64
                   " for %d-bit SU(3) links on the lattice %s",
                   links->type, links->bytes, payload_bytes(payload), payload->precision,
                   lattice_name(payload->lattice).text);
}

/* A file may hold other fields too. If none fits, the first one's fault is reported. */
static enum status find_links(struct reader *reader, struct gauge_header *header,
                              struct error *error) {
  enum status first = error_set(error, STATUS_INPUT,
                                "it is truncated or no gauge file: it has no LIME record "
                                "ildg-binary-data or scidac-binary-data");
  int candidates = 0;
  for (int i = 0; i < reader->index.count && candidates < MAX_CANDIDATES; i++) {
    if (!is_binary(&reader->index.records[i]))
      continue;
    reader->links = i;
    if (description(reader, "scidac-sitelist"))
      return error_set(error, STATUS_INPUT,
                       "it is one part of a partitioned SciDAC file; join the parts first");
    struct error later;
    const enum status status = read_layout(reader, header, candidates == 0 ? error : &later);
    if (status == STATUS_OK)
      return STATUS_OK;
    first = candidates++ == 0 ? status : first;
  }
  return first;
}

static enum status read_checksum(struct reader *reader, struct gauge_header *header,
                                 struct error *error) {
  static const char TYPE[] = "scidac-checksum";
  const struct lime_record *record = nearest(reader, TYPE, 1, true);
  bool first_field = true;
  for (int i = 0; i < reader->links; i++)
    first_field &= !is_binary(&reader->index.records[i]);
  if (!record && first_field)
    record = nearest(reader, TYPE, -1, true);
  struct xml_element sums[] = {{.name = "suma"}, {.name = "sumb"}, {0}};
  TRY(read_xml(reader, record, sums, error));
  for (int k = 0; k < 2 && (sums[0].text[0] || sums[1].text[0]); k++)
    if (!text_hex_word(sums[k].text, &header->checksum.word[k]))
      return bad_element(TYPE, &sums[k], "a 32-bit hexadecimal number", error);
  header->checksum_unreadable = record && !sums[0].text[0];
  /* Some writers put zeros where they have no checksum. */
  header->has_checksum = header->checksum.word[0] || header->checksum.word[1];
  return STATUS_OK;
}

/* Fills in only what is still unknown. Writers that do not know the plaquette put 0. */
static void take_description(struct gauge_header *header, const char *plaquette,
                             const char *ensemble, const char *trajectory) {
  double value;
  if (isnan(header->plaquette) && text_finite(plaquette, &value) && value != 0)
    header->plaquette = value;
  if (!header->label.ensemble[0])
    span_copy(header->label.ensemble, LABEL_SIZE, span_of(ensemble));
  if (header->label.trajectory == 0)
    text_int(trajectory, 0, INT32_MAX, &header->label.trajectory);
}

/* tmLQCD writes "KEY = number", "KEY nr = number" or "<KEY>number". */
static struct xml_element xlf_number(const char *text, const char *key) {
  struct xml_element number = {.name = key};
  for (const char *next = text; (next = strcasestr(next, key));) {
    next += strlen(key);
    next += strspn(next, " \tnr");
    if (*next != '=' && *next != '>')
      continue;
    next += 1 + strspn(next + 1, " \t");
    span_copy(number.text, sizeof number.text,
              (struct span){next, next + strspn(next, "0123456789+-.eE")});
    break;
  }
  return number;
}

static enum status read_own_record(struct reader *reader, struct gauge_header *header,
                                   struct error *error) {
  char action[ACTION_SIZE + 1] = ""; /* it begins with a line break */
  struct xml_element said[] = {{.name = "seed"},
                               {.name = "warmup_left"},
                               {.name = "hmcd_checksum"},
                               {.name = "action", .lines = action, .lines_size = sizeof action},
                               {0}};
  TRY(read_xml(reader, description(reader, "scidac-file-xml"), said, error));
  if (!memmem(reader->text, reader->length, "<hmcd>", strlen("<hmcd>")))
    return STATUS_OK;
  header_read_own(header, said[0].text, said[1].text, said[2].text);
  if (said[3].text[0])
    header_read_action(header, action, strlen(action), "");
  return STATUS_OK;
}

/* These descriptions are optional, so nothing in them is an error. */
static enum status read_descriptions(struct reader *reader, struct gauge_header *header,
                                     struct error *error) {
  static const struct {
    const char *type, *root, *plaquette, *ensemble, *trajectory;
  } PLACES[] = {{"scidac-record-xml", "usqcdInfo", "plaq", "", ""},
                {"scidac-file-xml", "hmcd", "", "ensemble", "trajectory"},
                {"grid-format", "FieldMetaData", "plaquette", "ensemble_label", "sequence_number"}};
  for (size_t i = 0; i < sizeof PLACES / sizeof *PLACES; i++) {
    struct xml_element said[] = {{.name = PLACES[i].plaquette},
                                 {.name = PLACES[i].ensemble},
                                 {.name = PLACES[i].trajectory},
                                 {0}};
    TRY(read_xml(reader, description(reader, PLACES[i].type), said, error));
    if (memmem(reader->text, reader->length, PLACES[i].root, strlen(PLACES[i].root)))
      take_description(header, said[0].text, said[1].text, said[2].text);
  }
  TRY(read_own_record(reader, header, error));
  TRY(read_text(reader, description(reader, "xlf-info"), error));
  const struct xml_element plaquette = xlf_number(reader->text, "plaquette"),
                           trajectory = xlf_number(reader->text, "trajectory");
  take_description(header, plaquette.text, "", trajectory.text);
  TRY(read_text(reader, description(reader, "ildg-data-lfn"), error));
  span_copy(header->label.lfn, sizeof header->label.lfn,
            span_trimmed(reader->text, span_of(reader->text).end));
  return STATUS_OK;
}

static enum status read_records(struct reader *reader, struct gauge_header *header,
                                struct error *error) {
  TRY(lime_index(reader->file, &reader->index, error));
  enum status status = find_links(reader, header, error);
  if (status == STATUS_OK)
    status = read_checksum(reader, header, error);
  /* Stray bytes at the end do no harm, unless they may have been the links or their checksum. */
  if (reader->index.stray_offset && (status != STATUS_OK || !header->has_checksum))
    return error_set(error, STATUS_INPUT,
                     "it is damaged: the header of a LIME record should begin at byte %" PRId64,
                     reader->index.stray_offset);
  TRY(status);
  header->has_stray_bytes = reader->index.stray_offset != 0;
  header->payload.checksum = CHECKSUM_SCIDAC;
  header->payload.big_endian = true;
  payload_guess_byte_order(&header->payload, reader->file);
  return read_descriptions(reader, header, error);
}

static bool recognise(const struct file_prefix *prefix) {
  return lime_has_magic(prefix->bytes);
}

static enum status read_header(const struct file_prefix *prefix, struct gauge_header *header,
                               struct error *error) {
  struct reader *reader = calloc(1, sizeof *reader);
  if (!reader)
    return error_set(error, STATUS_SYSTEM, "out of host memory");
  reader->file = prefix->file;
  reader->lattice = prefix->lattice;
  const enum status status = read_records(reader, header, error);
  free(reader);
  return status;
}

#define XML "<?xml version=\"1.0\" encoding=\"UTF-8\"?>"

#define PUT_RECORD(...)                                                                            \
  (frame->head_bytes += lime_put_text(frame->head + frame->head_bytes,                             \
                                      sizeof frame->head - frame->head_bytes, __VA_ARGS__))

/* The SciDAC records are there for QIO, through which Chroma, MILC and QUDA read. It needs a date,
 * which is fixed so that equal links give equal files. */
static void print(const struct gauge_header *header, struct frame *frame) {
  const struct payload *payload = &header->payload;
  const int *extents = payload->lattice, digits = header_digits(header->plaquette);
  const char letter = payload->precision == 64 ? 'D' : 'F';
  char name[LABEL_SIZE], ensemble[XML_GROWTH * LABEL_SIZE], action[XML_GROWTH * ACTION_SIZE];
  _Static_assert(sizeof action + 8192 < sizeof frame->head, "the other records have room too");
  span_copy(name, sizeof name, span_of(header->label.ensemble));
  xml_escape(ensemble, name);
  xml_escape(action, header->label.action);
  char seed[40] = "", warmup[64] = "", links[56] = "";
  if (header->has_links_checksum)
    snprintf(links, sizeof links, "<hmcd_checksum>%016" PRIx64 "</hmcd_checksum>",
             header->links_checksum);
  if (header->label.warmup)
    snprintf(warmup, sizeof warmup, "<warmup>true</warmup><warmup_left>%d</warmup_left>",
             header->label.warmup_left);
  if (header->label.has_seed)
    snprintf(seed, sizeof seed, "<seed>%" PRIu64 "</seed>", header->label.seed);
  PUT_RECORD("scidac-private-file-xml", LIME_BEGIN,
             XML "<scidacFile><version>1.1</version><spacetime>4</spacetime>"
                 "<dims>%d %d %d %d </dims><volfmt>0</volfmt></scidacFile>",
             extents[0], extents[1], extents[2], extents[3]);
  PUT_RECORD("scidac-file-xml", LIME_END,
             XML "<hmcd><ensemble>%s</ensemble><trajectory>%d</trajectory>%s%s%s"
                 "<plaquette>%.*f</plaquette>%s%s%s</hmcd>",
             ensemble, header->label.trajectory, seed, warmup, links, digits, header->plaquette,
             *action ? "<action>\n" : "", action, *action ? "</action>" : "");
  PUT_RECORD("scidac-private-record-xml", LIME_BEGIN,
             XML "<scidacRecord><version>1.1</version><date>Thu Jan  1 00:00:00 1970 UTC</date>"
                 "<recordtype>0</recordtype><datatype>QDP_%c3_ColorMatrix</datatype>"
                 "<precision>%c</precision><colors>3</colors><spins>1</spins>"
                 "<typesize>%d</typesize><datacount>4</datacount></scidacRecord>",
             letter, letter, payload->part_reals * payload->precision / 8);
  PUT_RECORD("scidac-record-xml", LIME_WITHIN,
             XML "<usqcdInfo><version>1.0</version><plaq>%.*f</plaq><linktr>%.*f</linktr>"
                 "<info>hmcd</info></usqcdInfo>",
             digits, header->plaquette, header_digits(header->link_trace), header->link_trace);
  PUT_RECORD("ildg-format", LIME_WITHIN,
             XML "<ildgFormat xmlns=\"http://www.lqcd.org/ildg\" "
                 "xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\" "
                 "xsi:schemaLocation=\"http://www.lqcd.org/ildg "
                 "http://www.lqcd.org/ildg/filefmt.xsd\">"
                 "<version>1.0</version><field>su3gauge</field><precision>%d</precision>"
                 "<lx>%d</lx><ly>%d</ly><lz>%d</lz><lt>%d</lt></ildgFormat>",
             payload->precision, extents[0], extents[1], extents[2], extents[3]);
  PUT_RECORD("ildg-data-lfn", LIME_WITHIN, "%s", header->label.lfn);
  frame->head_bytes += lime_put_header(frame->head + frame->head_bytes, "ildg-binary-data",
                                       LIME_WITHIN, payload_bytes(payload));
  frame->tail_bytes =
      lime_put_text(frame->tail, sizeof frame->tail, "scidac-checksum", LIME_END,
                    XML "<scidacChecksum><version>1.0</version><suma>%" PRIx32 "</suma>"
                        "<sumb>%" PRIx32 "</sumb></scidacChecksum>",
                    header->checksum.word[0], header->checksum.word[1]);
}

const struct format_module ILDG_MODULE = {recognise, read_header, print, .big_endian = true,
                                          .checksum = CHECKSUM_SCIDAC};
