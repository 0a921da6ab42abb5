#include "system.h"

static tn_severity shown_level = TN_LOG_INFO;
static bool draws_bar, is_bar_showing;
static void (*redirected)(tn_severity severity, const char *message);

void console_erase_bar(void) {
  if (is_bar_showing) fputs("\r\033[K", stderr);
  fflush(stderr);
  is_bar_showing = false;
}

static bool is_control(unsigned char c) { return c < 0x20 || c == 0x7f; }

void print_text(FILE *to, const char *text, int width) {
  for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
    if (is_control(*at))
      width -= fprintf(to, "\\x%02x", *at);
    else
      width -= (fputc(*at, to) & 0xc0) != 0x80;  // A character's later bytes take no column.
  }
  if (width > 0) fprintf(to, "%*s", width, "");
}

void console_redirect(void (*print)(tn_severity severity, const char *message)) {
  redirected = print;
}

static void print_message(tn_severity severity, const char *message) {
  console_erase_bar();
  if (redirected) {
    redirected(severity, message);
    return;
  }
  fprintf(stderr, "tenon: %s",
          severity == TN_LOG_ERROR     ? "error: "
          : severity == TN_LOG_WARNING ? "warning: "
                                       : "");
  print_text(stderr, message, 0);
  fputc('\n', stderr);
  fflush(stderr);
}

static void (*undo)(void);

void on_failure(void (*call)(void)) { undo = call; }

static _Noreturn void leave(int exit_status) {
  if (undo) undo();
  fflush(NULL);
  // Not exit: what the command still holds is not a leak, and needs no teardown.
  _Exit(exit_status);
}

void run_out_of_memory(void) {
  print_message(TN_LOG_ERROR, "out of memory");
  leave(EXIT_REFUSED);
}

static void print_formatted(tn_severity severity, const char *format, va_list values) {
  if (severity > shown_level) return;
  char *message = format_text_v(format, values);
  print_message(severity, message);
  free(message);
}

void fail(int exit_status, const char *format, ...) {
  va_list values;
  va_start(values, format);
  print_formatted(TN_LOG_ERROR, format, values);
  va_end(values);
  leave(exit_status);
}

void complain(const char *format, ...) {
  va_list values;
  va_start(values, format);
  print_formatted(TN_LOG_ERROR, format, values);
  va_end(values);
}

void warn(const char *format, ...) {
  va_list values;
  va_start(values, format);
  print_formatted(TN_LOG_WARNING, format, values);
  va_end(values);
}

void say(const char *format, ...) {
  va_list values;
  va_start(values, format);
  print_formatted(TN_LOG_INFO, format, values);
  va_end(values);
}

void check(tn_status status) {
  if (status) fail(EXIT_REFUSED, "%s", tn_status_message(status));
}

// Errors are left out: each also comes back as a status.
static void log_message(void *user, tn_severity severity, const char *message) {
  (void)user;
  if (severity != TN_LOG_ERROR) print_message(severity, message);
}

void console_start(tn_severity level) {
  setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
  tn_log_set(log_message, NULL, shown_level = level);
  const char *terminal = getenv("TERM");
  draws_bar =
      prepare_terminal() && level >= TN_LOG_INFO && !(terminal && strcmp(terminal, "dumb") == 0);
}

bool console_progress(void *user, const char *phase, size_t done, size_t total) {
  enum { WIDTH = 30 };
  (void)user;
  if (!draws_bar) return true;
  console_erase_bar();
  if (done < total) {
    fprintf(stderr, "%-9s [", phase);
    for (size_t i = 0; i < WIDTH; i++) fputc(i < WIDTH * done / total ? '#' : '.', stderr);
    fprintf(stderr, "] %zu/%zu", done, total);
    is_bar_showing = true;
  }
  fflush(stderr);
  return true;
}
