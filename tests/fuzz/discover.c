/* Prints the answer to rpc.discover, so that json_seeds.py needs no daemon. */
#include "proto/rpc/methods.h"

#include <stdlib.h>

int main(void) {
  struct json *document = methods_describe();
  char *text = json_print(document);
  const bool printed = text && puts(text) >= 0;
  free(text);
  json_free(document);
  return printed ? EXIT_SUCCESS : EXIT_FAILURE;
}
