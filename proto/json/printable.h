/* Keeps a path, a key or a message from starting a line of its own or steering a terminal. */
#ifndef HMCD_PROTO_JSON_PRINTABLE_H
#define HMCD_PROTO_JSON_PRINTABLE_H

#include <stdbool.h>

/* `length` is the character's utf8_length(), and not 0. */
unsigned printable_code_point(const char *character, int length);

/* C0, DEL and C1, and Unicode's line breaks and changes of writing direction. */
bool printable_is_control(unsigned code);

/* Puts one '?' for each control character and each byte that is not UTF-8. */
void printable_mend(char *text);

#endif
