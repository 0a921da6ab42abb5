// The trace and the performance summary. Scripts pick fields from these lines by position, so their
// words and spaces must not change.
#include "trtexec.h"

enum { LATENCY = PHASES };

static double length_of(const sample *run, int phase) {
  if (phase != LATENCY) return run->length[phase];
  return run->length[H2D] + run->length[COMPUTE] + run->length[D2H];
}

static double total_of(const sample *runs, size_t count, int phase) {
  double total = 0;
  for (size_t i = 0; i < count; i++) total += length_of(&runs[i], phase);
  return total;
}

static void print_averages(const trace *t, size_t runs) {
  say("=== Trace details ===");
  say("Trace averages of %zu runs:", runs);
  for (size_t first = 0; first + runs <= t->count; first += runs) {
    const sample *some = &t->samples[first];
    say("Average on %zu runs - GPU latency: %g ms - Host latency: %g ms (enqueue %g ms)", runs,
        total_of(some, runs, COMPUTE) / (double)runs, total_of(some, runs, LATENCY) / (double)runs,
        total_of(some, runs, ENQUEUE) / (double)runs);
  }
}

static void print_spread(const settings *s, const trace *t, const char *title, int phase) {
  double *times = allocate(t->count, sizeof *times);
  for (size_t i = 0; i < t->count; i++) times[i] = length_of(&t->samples[i], phase);
  double median = median_of(times, t->count);
  start_line();
  printf("%s: min = %g ms, max = %g ms, mean = %g ms, median = %g ms", title, times[0],
         times[t->count - 1], total_of(t->samples, t->count, phase) / (double)t->count, median);
  for (size_t i = 0; i < s->percentile_count; i++) {
    size_t above = (size_t)((100 - s->percentiles[i]) * (double)t->count / 100);
    printf(", percentile(%g%%) = %g ms", s->percentiles[i],
           times[above < t->count ? t->count - 1 - above : 0]);
  }
  putchar('\n');
  free(times);
}

static void export_times(const char *path, const trace *t) {
  static const char *const names[PHASES] = {"Enq", "H2d", "Compute", "D2h"};
  draft export = draft_start(path);
  FILE *file = export.file;
  if (!file) return;
  for (const sample *run = t->samples; run < t->samples + t->count; run++) {
    fprintf(file, "%s\n  {", run == t->samples ? "[" : ",");
    for (int phase = 0; phase < PHASES; phase++)
      fprintf(file, "\"start%sMs\": %.6f, \"end%sMs\": %.6f, ", names[phase], run->start[phase],
              names[phase], run->start[phase] + run->length[phase]);
    fprintf(file, "\"h2dMs\": %g, \"computeMs\": %g, \"d2hMs\": %g, \"latencyMs\": %g}",
            run->length[H2D], run->length[COMPUTE], run->length[D2H], length_of(run, LATENCY));
  }
  fputs("\n]\n", file);
  draft_finish(&export);
}

void report_times(const settings *s, const trace *t, int queries_in_run) {
  say("Warmup completed %zu queries over %g ms", t->warm_up_count, s->warm_up_ms);
  say("Timing trace has %zu queries over %g s", t->count, t->wall_ms / 1e3);
  print_averages(t, (size_t)s->runs_per_average);
  say("=== Performance summary ===");
  say("Throughput: %g qps", 1e3 * queries_in_run * (double)t->count / t->wall_ms);
  print_spread(s, t, "Latency", LATENCY);
  print_spread(s, t, "Enqueue Time", ENQUEUE);
  print_spread(s, t, "H2D Latency", H2D);
  print_spread(s, t, "GPU Compute Time", COMPUTE);
  print_spread(s, t, "D2H Latency", D2H);
  say("Total Host Walltime: %g s", t->wall_ms / 1e3);
  say("Total GPU Compute Time: %g s", total_of(t->samples, t->count, COMPUTE) / 1e3);
  export_times(s->times_path, t);
}
