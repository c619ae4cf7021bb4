/* ILDG and plain SciDAC: LIME records, of which one holds the links and others describe them. */
#include "core/model/site_name.h"
#include "core/formats/ildg_print.h"
#include "core/formats/lime.h"
#include "base/text.h"
#include "core/formats/xml.h"

#include <inttypes.h>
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

/* The nearest record of a type in one direction, up to the next binary one if it is `own`. */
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

/* From four elements, unless one is absent. */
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

static enum status assume_lattice(const struct reader *reader, struct gauge_header *header,
                                  struct error *error) {
  if (!reader->lattice)
    return error_set(error, STATUS_INPUT,
                     "no header states its lattice, as lx, ly, lz and lt in ildg-format or as dims "
                     "in scidac-private-file-xml; give it with --lattice X,Y,Z,T");
  memcpy(header->payload.lattice, reader->lattice, sizeof header->payload.lattice);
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
  if (!found)
    TRY(assume_lattice(reader, header, error));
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

/* Keeps what is known already. Writers that do not know the plaquette put 0. */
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

/* None of this is needed, so nothing in it is an error. */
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
  struct xml_element stream[] = {
      {.name = "seed"}, {.name = "warmup_left"}, {.name = "hmcd_checksum"}, {0}};
  TRY(read_xml(reader, description(reader, "scidac-file-xml"), stream, error));
  if (memmem(reader->text, reader->length, "<hmcd>", strlen("<hmcd>")))
    header_read_own(header, stream[0].text, stream[1].text, stream[2].text);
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

static bool recognise(const struct opening *opening) {
  return lime_has_magic(opening->bytes);
}

static enum status read_header(const struct opening *opening, struct gauge_header *header,
                               struct error *error) {
  struct reader *reader = calloc(1, sizeof *reader);
  if (!reader)
    return error_set(error, STATUS_SYSTEM, "out of host memory");
  reader->file = opening->file;
  reader->lattice = opening->lattice;
  const enum status status = read_records(reader, header, error);
  free(reader);
  return status;
}

const struct format_module ILDG_MODULE = {recognise, read_header,     ildg_print,
                                          true,      ORDER_X_FASTEST, CHECKSUM_SCIDAC};
