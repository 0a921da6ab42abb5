// Times runs by the host's clock, with the inputs and outputs already on the device.
#include "inputs.h"

// In milliseconds.
typedef struct {
  int runs;
  double least, median, p90, p99;  // Of one run, with the wait for it.
  double queued;                   // For each of many that are queued back to back.
} timing;

static timing measure(tn_context *context, int runs) {
  check(tn_context_run(context));
  int warm = 0;
  double start = now();
  for (; now() - start < 0.2; warm++) check(tn_context_run(context));
  if (!runs) runs = (int)(0.5 * warm / (now() - start)) + 3;

  double *times = allocate((size_t)runs, sizeof *times);
  for (int i = 0; i < runs; i++) {
    start = now();
    check(tn_context_run(context));
    times[i] = 1e3 * (now() - start);
  }
  sort_reals(times, (size_t)runs);
  timing t = {runs, times[0], times[runs / 2], times[(size_t)runs * 9 / 10],
              times[(size_t)runs * 99 / 100]};
  free(times);

  start = now();
  for (int i = 0; i < runs; i++) check(tn_context_enqueue(context, NULL));
  check(tn_context_wait(context));
  t.queued = 1e3 * (now() - start) / runs;
  return t;
}

static void print_timing(const json *description, const tn_shape *shapes, timing t, bool as_json) {
  if (as_json) printf("{\"shapes\": {");
  JSON_EACH(input, json_get(description, "inputs")) {
    const char *name = json_get(input, "name")->text;
    if (as_json)
      json_print_string(stdout, name);
    else
      print_text(stdout, name, 0);
    printf("%s %s%s", as_json ? ":" : "", shape_text(shapes++).text, input->next ? ", " : "");
  }
  printf(as_json
             ? "}, \"runs\": %d, \"median_ms\": %.5f, \"least_ms\": %.5f, \"p90_ms\": %.5f, "
               "\"p99_ms\": %.5f, \"queued_ms\": %.5f}"
             : "\n  %d runs, each waited for: median %.4f ms, least %.4f, 90%% %.4f, 99%% %.4f\n"
               "  queued back to back: %.4f ms each\n",
         t.runs, t.median, t.least, t.p90, t.p99, t.queued);
}

void command_bench(arguments *args) {
  tn_engine *engine = open_engine(args);
  tn_buffer *text;
  tn_context *context;
  check(tn_engine_describe(engine, &text));
  check(tn_context_create(engine, &context));
  json *description = json_parse(tn_buffer_data(text));
  tn_shape *shapes = allocate(tn_engine_input_count(engine), sizeof *shapes);
  for (size_t n = 0; choose_shapes(args, engine, description, n, shapes); n++) {
    for (size_t i = 0; i < tn_engine_input_count(engine); i++)
      bind_random(engine, context, tn_engine_input(engine, i), &shapes[i]);
    timing t = measure(context, args->runs);
    if (args->json)
      printf(n ? ", " : "{\"device\": \"%s\", \"timings\": [",
             json_get(description, "device")->text);
    print_timing(description, shapes, t, args->json);
  }
  if (args->json) printf("]}\n");
  free(shapes);
  json_destroy(description);
  tn_buffer_destroy(text);
  tn_context_destroy(context);
  tn_engine_destroy(engine);
}
