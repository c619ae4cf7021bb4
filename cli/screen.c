#include "cli/screen.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* These switch to the alternate screen and back. They also hide the cursor and stop line wrapping,
 * which would garble a window that has just shrunk. */
static const char ENTER[] = "\033[?1049h\033[?25l\033[?7l";
static const char LEAVE[] = "\033[?7h\033[?25h\033[?1049l";

static void forget_shown(struct screen *screen) {
  free(screen->shown);
  screen->shown = NULL;
}

static void enter(struct screen *screen) {
  screen->keys = tcgetattr(STDIN_FILENO, &screen->modes) == 0 ? STDIN_FILENO : -1;
  struct termios modes = screen->modes;
  modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
  modes.c_cc[VMIN] = 1;
  modes.c_cc[VTIME] = 0;
  if (screen->keys >= 0)
    tcsetattr(screen->keys, TCSANOW, &modes);
  fputs(ENTER, stdout);
  fflush(stdout);
}

static void leave(struct screen *screen) {
  forget_shown(screen);
  fputs(LEAVE, stdout);
  fflush(stdout);
  if (screen->keys >= 0)
    tcsetattr(screen->keys, TCSANOW, &screen->modes);
}

enum status screen_open(struct screen *screen, struct error *error) {
  static const int handled[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
  sigset_t signals;
  sigemptyset(&signals);
  for (size_t i = 0; i < sizeof handled / sizeof *handled; i++)
    sigaddset(&signals, handled[i]);
  *screen = (struct screen){.signals = signalfd(-1, &signals, SFD_CLOEXEC)};
  if (screen->signals < 0)
    return error_set(error, STATUS_SYSTEM, "cannot watch for signals: %s", strerror(errno));
  sigprocmask(SIG_BLOCK, &signals, &screen->mask);
  /* This buffer lets a frame go out in one write. It is static, since stdout uses it until exit. */
  static char buffer[1 << 17];
  setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
  enter(screen);
  return STATUS_OK;
}

void screen_close(struct screen *screen) {
  leave(screen);
  close(screen->signals);
  if (screen->fatal_signal)
    raise(screen->fatal_signal);
  sigprocmask(SIG_SETMASK, &screen->mask, NULL);
}

/* Rows are overwritten, since clearing them first would flicker. */
void screen_show(struct screen *screen, const char *text, struct window window) {
  char *frame = NULL;
  size_t size;
  FILE *out = open_memstream(&frame, &size);
  if (!out)
    return;
  for (int row = 0; row < window.rows; row++) {
    fputs(row == 0 ? "\033[H" : "\r\n", out);
    /* The rest of a row is erased unless the row is full, where that would erase its last
     * character. */
    if (terminal_put_line(out, text, window.columns) > 0)
      fputs("\033[K", out);
    text = strchrnul(text, '\n');
    text += *text != '\0';
  }
  fclose(out);
  if (frame && (!screen->shown || strcmp(frame, screen->shown) != 0))
    screen->quit |= fputs(frame, stdout) < 0 || fflush(stdout) != 0;
  free(screen->shown);
  screen->shown = frame;
}

static void take_signal(struct screen *screen) {
  struct signalfd_siginfo info;
  if (read(screen->signals, &info, sizeof info) != sizeof info)
    return;
  if (info.ssi_signo == SIGWINCH) {
    forget_shown(screen);
  } else if (info.ssi_signo == SIGTSTP) {
    leave(screen);
    raise(SIGSTOP);
    enter(screen);
  } else {
    screen->quit = true;
    screen->fatal_signal = info.ssi_signo == SIGINT ? 0 : (int)info.ssi_signo;
  }
}

static void take_key(struct screen *screen) {
  char key;
  screen->quit |= read(screen->keys, &key, 1) != 1 || key == 'q' || key == 'Q' || key == '\003';
}

void screen_wait(struct screen *screen, int descriptor, int milliseconds) {
  struct pollfd inputs[] = {{.fd = screen->signals, .events = POLLIN},
                            {.fd = screen->keys, .events = POLLIN},
                            {.fd = descriptor, .events = POLLIN}};
  if (poll(inputs, 3, milliseconds) <= 0)
    return;
  if (inputs[0].revents)
    take_signal(screen);
  else if (inputs[1].revents)
    take_key(screen);
}
