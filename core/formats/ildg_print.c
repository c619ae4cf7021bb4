#include "core/formats/ildg_print.h"

#include "core/formats/lime.h"
#include "core/formats/xml.h"

#include <inttypes.h>
#include <stdio.h>

#define XML "<?xml version=\"1.0\" encoding=\"UTF-8\"?>"

#define PUT_RECORD(...)                                                                            \
  (frame->head_bytes += lime_put_text(frame->head + frame->head_bytes,                             \
                                      sizeof frame->head - frame->head_bytes, __VA_ARGS__))

/* The SciDAC records are there for QIO, through which Chroma, MILC and QUDA read. It needs a date,
 * which is fixed so that equal links give equal files. */
void ildg_print(const struct gauge_header *header, struct frame *frame) {
  const struct payload *payload = &header->payload;
  const int *extents = payload->lattice, digits = header_digits(header->plaquette);
  const char letter = payload->precision == 64 ? 'D' : 'F';
  const struct xml_text ensemble = xml_escaped(header->label.ensemble);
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
                 "<plaquette>%.*f</plaquette></hmcd>",
             ensemble.text, header->label.trajectory, seed, warmup, links, digits,
             header->plaquette);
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
