/* Takes over the terminal for a live view, and restores it on closing, on suspension and before a
 * fatal signal. */
#pragma once

#include "base/status.h"
#include "cli/terminal.h"

#include <signal.h>
#include <termios.h>

struct screen {
  struct termios modes; /* the terminal's modes, to be restored */
  sigset_t mask;        /* the signal mask, to be restored */
  int signals, keys;    /* descriptors; `keys` is -1 if the input is no terminal */
  bool quit;            /* set by q, Ctrl-C or a signal */
  int fatal_signal;     /* raised once the terminal is restored, or 0 */
  char *shown;          /* what was last written, or NULL */
};

enum status screen_open(struct screen *screen, struct error *error);
void screen_close(struct screen *screen);

/* Replaces what is shown with the lines of `text`, cut to `window`. */
void screen_show(struct screen *screen, const char *text, struct window window);

/* Sleeps, but returns early on a key, on a signal such as a resize, or on input at `descriptor`
 * unless that is -1. */
void screen_wait(struct screen *screen, int descriptor, int milliseconds);
