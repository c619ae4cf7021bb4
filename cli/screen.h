/* The whole terminal, borrowed for a live view and given back as it was. */
#ifndef HMCD_CLI_SCREEN_H
#define HMCD_CLI_SCREEN_H

#include "cli/terminal.h"
#include "base/status.h"

#include <signal.h>
#include <termios.h>

struct screen {
  struct termios modes; /* as they were */
  sigset_t mask;        /* likewise */
  int signals, keys;    /* descriptors; `keys` is -1 if the input is no terminal */
  bool quit;            /* by q, Ctrl-C or a signal */
  int fatal_signal;     /* to die of once the terminal is restored, or 0 */
  char *shown;          /* what was last written, or NULL */
};

enum status screen_open(struct screen *screen, struct error *error);
void screen_close(struct screen *screen);

/* Replaces what is shown with the lines of `text`, cut to `window`. */
void screen_show(struct screen *screen, const char *text, struct window window);

/* Returns early on a key, a signal such as a resize, or input at `descriptor` unless it is -1. */
void screen_wait(struct screen *screen, int descriptor, int milliseconds);

#endif
