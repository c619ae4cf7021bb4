#include "core/formats/npy.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

/* After the magic string come two bytes of version, the length of the text in two bytes (from
 * version 2 on, four), and the text, which is a Python dictionary. */
static const char MAGIC[6] = "\x93NUMPY";
enum { AT_VERSION = 6, AT_LENGTH = 8, VERSION_1_PREAMBLE = 10, PREAMBLE = 12, ALIGNMENT = 64 };

#define BLANKS " \t\r\n"
#define QUOTES "'\""

struct npy_shape_text npy_shape_text(struct npy_shape shape) {
  struct npy_shape_text out = {"("};
  char *end = out.text + 1;
  for (int i = 0; i < shape.axes; i++)
    end += sprintf(end, i ? ", %d" : "%d", shape.extent[i]);
  *end = ')';
  return out;
}

/* Returns where the key's value begins, or an empty text. */
static const char *value_of(const char *dictionary, const char *key) {
  const char *found = strstr(dictionary, key);
  return found ? found + strlen(key) + strspn(found + strlen(key), QUOTES BLANKS ":") : "";
}

static bool read_shape(const char *text, struct npy_shape *shape) {
  *shape = (struct npy_shape){0};
  if (*text++ != '(')
    return false;
  while (*(text += strspn(text, BLANKS ",L")) != ')') { /* Python 2 wrote 4L */
    char *end;
    const long extent = strtol(text, &end, 10);
    if (end == text || extent < 0 || extent > INT32_MAX || shape->axes == NPY_MAX_AXES)
      return false;
    shape->extent[shape->axes++] = (int)extent;
    text = end;
  }
  return true;
}

static enum status read_dictionary(const char *text, struct npy_header *header,
                                   struct error *error) {
  const char *descr = value_of(text, "descr"), *order = value_of(text, "fortran_order");
  char type[16] = "";
  span_copy(type, sizeof type, (struct span){descr, descr + strcspn(descr, QUOTES)});
  header->big_endian = type[0] == '>';
  header->precision = strcmp(type + 1, "c16") == 0 ? 64 : strcmp(type + 1, "c8") == 0 ? 32 : 0;
  if (!header->precision || (type[0] != '<' && type[0] != '>'))
    return error_set(error, STATUS_INPUT,
                     "its dtype is \"%s\", and a field needs complex128 or complex64", type);
  if (strncmp(order, "False", strlen("False")) != 0)
    return error_set(error, STATUS_INPUT,
                     "it is in Fortran order; save numpy.ascontiguousarray() of the array");
  if (!read_shape(value_of(text, "shape"), &header->shape))
    return error_set(error, STATUS_INPUT, "its header has no shape of up to %d axes", NPY_MAX_AXES);
  return STATUS_OK;
}

enum status npy_read(const struct file *file, struct npy_header *header, struct error *error) {
  unsigned char bytes[NPY_MAX_HEADER_BYTES + 1] = {0};
  const int64_t count = file->bytes < NPY_MAX_HEADER_BYTES ? file->bytes : NPY_MAX_HEADER_BYTES;
  TRY(file_read(file, bytes, (size_t)count, 0, error));
  if (memcmp(bytes, MAGIC, sizeof MAGIC) != 0)
    return error_set(error, STATUS_INPUT,
                     "it is not a NumPy .npy file; gauge.load reads gauge configurations");
  const bool first_version = bytes[AT_VERSION] == 1;
  const int preamble = first_version ? VERSION_1_PREAMBLE : PREAMBLE;
  const uint32_t length = word_at(bytes + AT_LENGTH, false) & (first_version ? 0xffff : UINT32_MAX);
  header->offset = (int64_t)preamble + length;
  if (header->offset > count)
    return error_set(error, STATUS_INPUT, "its header is truncated, or longer than %d bytes",
                     NPY_MAX_HEADER_BYTES);
  bytes[header->offset] = '\0';
  return read_dictionary((const char *)bytes + preamble, header, error);
}

void npy_print(const struct npy_shape *shape, struct frame *frame) {
  *frame = (struct frame){0};
  char *head = frame->head;
  const size_t used = VERSION_1_PREAMBLE +
                      (size_t)sprintf(head + VERSION_1_PREAMBLE,
                                      "{'descr': '<c16', 'fortran_order': False, 'shape': %s, }",
                                      npy_shape_text(*shape).text);
  frame->head_bytes = (used / ALIGNMENT + 1) * ALIGNMENT;
  memset(head + used, ' ', frame->head_bytes - used);
  head[frame->head_bytes - 1] = '\n';
  memcpy(head, MAGIC, sizeof MAGIC);
  head[AT_VERSION] = 1;
  const uint16_t length = htole16((uint16_t)(frame->head_bytes - VERSION_1_PREAMBLE));
  memcpy(head + AT_LENGTH, &length, sizeof length);
}
