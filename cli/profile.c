#include "profile.h"

static double total_ms(const json *steps) {
  double total = 0;
  JSON_EACH(step, steps) total += step_ms(step);
  return total;
}

// In `unit`s a second. 0 if the step has no such work, or hid wholly behind others.
static double rate_of(const json *step, const char *work, double unit) {
  double seconds = json_get(step, "seconds")->real;
  return seconds > 0 ? json_get(step, work)->real / unit / seconds : 0;
}

static const char *tactic_of(const json *step) {
  const char *tactic = json_get(step, "tactic")->text;
  return tactic ? tactic : json_get(step, "plugin")->first ? "plugin" : "on the host";
}

static void print_rate(double rate, int decimals) {
  if (rate > 0)
    printf(" %8.*f", decimals, rate);
  else
    printf(" %8s", "");
}

void print_profile(const json *steps) {
  step_columns width = measure_steps(steps);
  double total = total_ms(steps);
  printf("\n%5s  %-*s  %-*s %9s %6s %8s %8s  tactic\n", "step", width.name, "node", width.operators,
         "operators", "ms", "share", "TFLOP/s", "GB/s");
  JSON_EACH(step, steps) {
    int64_t runs = json_get(step, "runs")->number;
    print_step_start(json_get(step, "step")->number, step, width);
    printf(" %9.4f %5.1f%%", step_ms(step), total > 0 ? 100 * step_ms(step) / total : 0);
    print_rate(rate_of(step, "operations", 1e12), 3);
    print_rate(rate_of(step, "bytes", 1e9), 1);
    printf("  %s", tactic_of(step));
    if (runs > 1) printf(", %" PRId64 " times", runs);
    putchar('\n');
  }
  printf("%5s  %-*s %9.4f\n", "", width.name + 2 + width.operators, "all steps", total);
}

enum { COPIES = 1, STEPS };

trace_file trace_start(const char *path) {
  trace_file trace = {draft_start(path)};
  fputs("{\"displayTimeUnit\": \"ns\", \"traceEvents\": [", trace.draft.file);
  return trace;
}

static void add_name(const trace_file *trace, const char *what, int track, const char *name) {
  fprintf(
      trace->draft.file,
      "%s\n{\"ph\": \"M\", \"name\": \"%s_name\", \"pid\": %d, \"tid\": %d, \"args\": {\"name\": ",
      trace->profiles > 1 || track ? "," : "", what, trace->profiles, track);
  json_print_string(trace->draft.file, name);
  fputs("}}", trace->draft.file);
}

// Leaves its arguments open. The clock counts whole nanoseconds, so that no two slices overlap.
static void open_slice(const trace_file *trace, int track, const char *name, double ms,
                       int64_t *clock) {
  FILE *file = trace->draft.file;
  int64_t length = (int64_t)(1e6 * ms + 0.5);
  fputs(",\n{\"ph\": \"X\", \"name\": ", file);
  json_print_string(file, name);
  fprintf(file, ", \"pid\": %d, \"tid\": %d, \"ts\": %.3f, \"dur\": %.3f, \"args\": {",
          trace->profiles, track, (double)*clock / 1e3, (double)length / 1e3);
  *clock += length;
}

static void add_copy(const trace_file *trace, const char *name, double ms, int64_t *clock) {
  if (ms == 0) return;
  open_slice(trace, COPIES, name, ms, clock);
  fputs("}}", trace->draft.file);
}

static void add_step(const trace_file *trace, const json *step, int64_t *clock) {
  FILE *file = trace->draft.file;
  tn_shape shape = json_shape(json_get(step, "shape"));
  open_slice(trace, STEPS, json_get(step, "name")->text, step_ms(step), clock);
  fputs("\"operators\": ", file);
  json_print_string(file, operators_text(step).text);
  fputs(", \"tactic\": ", file);
  json_print_string(file, tactic_of(step));
  fprintf(file, ", \"output\": %s, \"runs\": %" PRId64 ", \"TFLOP/s\": %.4g, \"GB/s\": %.4g}}",
          shape_text(&shape).text, json_get(step, "runs")->number,
          rate_of(step, "operations", 1e12), rate_of(step, "bytes", 1e9));
}

void trace_add(trace_file *trace, const char *title, double input_copy_ms, const json *steps,
               double output_copy_ms) {
  int64_t clock = 0;
  trace->profiles++;
  add_name(trace, "process", 0, title);
  add_name(trace, "thread", COPIES, "copies");
  add_name(trace, "thread", STEPS, "steps");
  add_copy(trace, "inputs to the device", input_copy_ms, &clock);
  JSON_EACH(step, steps) add_step(trace, step, &clock);
  add_copy(trace, "outputs to the host", output_copy_ms, &clock);
}

void trace_finish(trace_file *trace) {
  fputs("\n]}\n", trace->draft.file);
  draft_finish(&trace->draft);
}
