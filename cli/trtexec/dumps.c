// The steps' names, their times and the outputs: printed by --dump*, and as JSON by --export*.
#include <math.h>

#include "trtexec.h"

static void export_names(FILE *file, const json *list, bool ends) {
  JSON_EACH(item, list) {
    json_print_string(file, json_get(item, "name")->text);
    if (item->next || !ends) fputs(", ", file);
  }
}

void report_layers(const settings *s, const json *description) {
  if (s->dumps_layers) {
    say("Layer Information:");
    JSON_EACH(step, json_get(description, "steps"))
      say("%s (%s)", json_get(step, "name")->text, operators_text(step).text);
  }
  draft export = draft_start(s->layers_path);
  FILE *file = export.file;
  if (!file) return;
  fputs("{\"Layers\": [", file);
  export_names(file, json_get(description, "steps"), true);
  fputs("],\n \"Bindings\": [", file);
  export_names(file, json_get(description, "inputs"), false);
  export_names(file, json_get(description, "outputs"), true);
  fputs("]}\n", file);
  draft_finish(&export);
}

// JSON has no infinity or NaN, so there those are null.
static void print_values(FILE *to, const array *a, bool as_json) {
  size_t count = tn_buffer_size(a->buffer) / tn_type_size(a->type);
  for (size_t i = 0; i < count; i++) {
    double value = array_element(a, i);
    if (i) fputs(as_json ? ", " : " ", to);
    if (a->type == TN_INT64)
      fprintf(to, "%" PRId64, ((const int64_t *)tn_buffer_data(a->buffer))[i]);
    else if (as_json && !isfinite(value))
      fputs("null", to);
    else
      fprintf(to, "%.*g", value == floor(value) || a->type == TN_FLOAT64 ? 17 : 9, value);
  }
}

void report_outputs(const settings *s, const tn_engine *engine, tn_context *context) {
  draft export = draft_start(s->output_path);
  FILE *file = export.file;
  if (s->dumps_output) say("Output Tensors:");
  for (size_t i = 0; (file || s->dumps_output) && i < tn_engine_output_count(engine); i++) {
    const tn_tensor_info *info = tn_engine_output(engine, i);
    array a = fetch_output(context, info);
    if (s->dumps_output) {
      say("%s: (%s)", info->name, dimensions_text(&a.shape).text);
      start_line();
      print_values(stdout, &a, false);
      putchar('\n');
    }
    if (file) {
      fprintf(file, "%s\n  {\"name\": ", i ? "," : "[");
      json_print_string(file, info->name);
      fprintf(file, ", \"dimensions\": \"%s\", \"values\": [", dimensions_text(&a.shape).text);
      print_values(file, &a, true);
      fputs("]}", file);
    }
    tn_buffer_destroy(a.buffer);
  }
  if (file) fputs("\n]\n", file);
  draft_finish(&export);
}

// In milliseconds. A row of `runs` times for each step, and then one of their sums.
typedef struct {
  size_t runs, steps;
  double *times, total;
} profile;

static void add_run(profile *p, size_t run, const json *steps) {
  double *time = p->times + run;
  JSON_EACH(step, steps) {
    *time = step_ms(step);
    p->times[p->steps * p->runs + run] += *time;
    p->total += *time;
    time += p->runs;
  }
}

// `file` may be NULL.
static void report_row(const profile *p, size_t row, const char *name, bool prints, FILE *file) {
  double *times = p->times + row * p->runs, sum = 0;
  for (size_t run = 0; run < p->runs; run++) sum += times[run];
  double mean = sum / (double)p->runs, median = median_of(times, p->runs);
  double percent = p->total > 0 ? 100 * sum / p->total : 0;
  if (prints) say("%11.2f  %11.4f  %11.4f  %8.1f   %s", sum, mean, median, percent, name);
  if (!file) return;
  fputs(",\n  {\"name\": ", file);
  json_print_string(file, name);
  fprintf(file, ", \"timeMs\": %g, \"averageMs\": %g, \"medianMs\": %g, \"percentage\": %g}", sum,
          mean, median, percent);
}

static void report_rows(const settings *s, const profile *p, const json *steps) {
  draft export = draft_start(s->profile_path);
  FILE *file = export.file;
  if (file) fprintf(file, "[\n  {\"count\": %zu}", p->runs);
  if (s->dumps_profile) {
    say("=== Profile (%zu iterations ) ===", p->runs);
    say("   Time(ms)     Avg.(ms)   Median(ms)   Time(%%)   Layer");
  }
  size_t row = 0;
  JSON_EACH(step, steps) report_row(p, row++, json_get(step, "name")->text, s->dumps_profile, file);
  report_row(p, row, "Total", s->dumps_profile, NULL);
  if (file) fputs("\n]\n", file);
  draft_finish(&export);
}

// Always from runs of its own, so that the summary's are not slowed.
void report_profile(const settings *s, tn_context *context) {
  if (!s->dumps_profile && !s->profile_path) return;
  profile p = {.runs = s->iterations ? (size_t)s->iterations : 1};
  for (size_t run = 0; run < p.runs; run++) {
    tn_buffer *text;
    check(tn_context_profile(context, &text));
    report timed = report_of(text);
    const json *steps = json_get(timed.root, "steps");
    if (!run) {
      p.steps = json_count(steps);
      p.times = allocate(p.steps + 1, p.runs * sizeof *p.times);
    }
    if (json_count(steps) != p.steps)
      fail(EXIT_REFUSED, "the runs take different branches, so they have no common profile");
    add_run(&p, run, steps);
    if (run + 1 == p.runs) report_rows(s, &p, steps);
    report_clear(&timed);
  }
  free(p.times);
}
