// trtexec's form of a log: a time and a severity on each line, between two lines of verdict.
#include <time.h>

#include "trtexec.h"

static char *command_line;

static void print_stamp(FILE *to, tn_severity severity) {
  char stamp[32];
  time_t seconds = time(NULL);
  strftime(stamp, sizeof stamp, "%m/%d/%Y-%H:%M:%S", localtime(&seconds));
  fprintf(to, "[%s] [%c] ", stamp, " EWIV"[severity]);
}

static void print_line(tn_severity severity, const char *message) {
  FILE *to = severity <= TN_LOG_WARNING ? stderr : stdout;
  print_stamp(to, severity);
  print_text(to, message, 0);
  fputc('\n', to);
}

static void print_verdict(const char *verdict) {
  printf("&&&& %s TensorRT.trtexec [TensorRT v8601] # ", verdict);
  print_text(stdout, command_line, 0);
  putchar('\n');
}

// An error ends the command.
static void print_message(tn_severity severity, const char *message) {
  print_line(severity, message);
  if (severity == TN_LOG_ERROR) print_verdict("FAILED");
}

void log_start(char **words) {
  command_line = format_text("tenon trtexec");
  for (; *words; words++) append_text(&command_line, " %s", *words);
  // Both streams often go to one file, in which the lines must stay in order.
  setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
  console_redirect(print_message);
  print_verdict("RUNNING");
}

void log_finish(void) {
  print_verdict("PASSED");
  console_redirect(NULL);
  free(command_line);
}

void start_line(void) { print_stamp(stdout, TN_LOG_INFO); }

short_text dimensions_text(const tn_shape *shape) {
  short_text out = {"scalar"};
  for (int axis = 0, at = 0; axis < shape->rank; axis++)
    at += snprintf(out.text + at, sizeof out.text - (size_t)at, "%s%" PRId64, axis ? "x" : "",
                   shape->dims[axis]);
  return out;
}
