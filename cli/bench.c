// Times runs by the host's clock, with the inputs and outputs already on the device.
#include "profile.h"
#include "random.h"

// In milliseconds.
typedef struct {
  int runs;
  double least, median, p90, p99;  // Of one run, with the wait for it.
  double queued;                   // For each of many that are queued back to back.
  double input_copy, output_copy;  // From and to pinned memory. The CPU needs none.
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

// The median time to copy a buffer on the device to pinned memory, or back.
static double copy_ms(tn_device *device, tn_buffer *buffer, bool to_host) {
  enum { COPIES = 15 };
  size_t bytes = tn_buffer_size(buffer);
  double times[COPIES];
  tn_buffer *host;
  check(tn_buffer_create(device, TN_PLACE_PINNED, bytes, &host));
  check(tn_buffer_copy(host, 0, buffer, 0, bytes, NULL));
  for (int i = 0; i < COPIES; i++) {
    double start = now();
    check(tn_buffer_copy(to_host ? host : buffer, 0, to_host ? buffer : host, 0, bytes, NULL));
    times[i] = 1e3 * (now() - start);
  }
  tn_buffer_destroy(host);
  return median_of(times, COPIES);
}

static void measure_copies(tn_engine *engine, tn_context *context, const tn_shape *shapes,
                           timing *t) {
  tn_device *device = tn_engine_device(engine);
  const tn_tensor_info *info;
  tn_buffer *buffer;
  for (size_t i = 0, bytes; (info = tn_engine_input(engine, i)); i++) {
    check(tn_shape_bytes(&shapes[i], info->type, &bytes));
    check(tn_buffer_create(device, TN_PLACE_DEVICE, bytes, &buffer));
    check(tn_buffer_fill(buffer, 0, 0, 1, bytes, NULL));
    t->input_copy += copy_ms(device, buffer, false);
    tn_buffer_destroy(buffer);
  }
  for (size_t i = 0; (info = tn_engine_output(engine, i)); i++) {
    check(tn_context_get_output(context, info->name, &buffer));
    t->output_copy += copy_ms(device, buffer, true);
    tn_buffer_destroy(buffer);
  }
}

// "ids [1,128], mask [1,128]", which is the caller's to free.
static char *title_of(const tn_engine *engine, const tn_shape *shapes) {
  char *title = format_text("%s", tn_engine_input_count(engine) ? "" : "no inputs");
  for (size_t i = 0; i < tn_engine_input_count(engine); i++)
    append_text(&title, "%s%s %s", i ? ", " : "", tn_engine_input(engine, i)->name,
                shape_text(&shapes[i]).text);
  return title;
}

// A batch is the first axis of the first input.
static double samples_per_second(const tn_shape *shapes, const timing *t) {
  return 1e3 / t->queued * (shapes->rank ? (double)shapes->dims[0] : 1);
}

static void print_timing(const char *title, const tn_shape *shapes, const timing *t) {
  print_text(stdout, title, 0);
  printf("\n  latency     median %.4f ms, least %.4f, 90%% %.4f, 99%% %.4f, of %d runs\n",
         t->median, t->least, t->p90, t->p99, t->runs);
  printf("  throughput  %.1f samples a second; %.4f ms a run, queued back to back\n",
         samples_per_second(shapes, t), t->queued);
  if (t->output_copy > 0)
    printf("  copies      %.4f ms to the GPU and %.4f ms back, besides\n", t->input_copy,
           t->output_copy);
}

// `profile` is the library's text, or NULL.
static void print_json(const json *description, const tn_shape *shapes, const timing *t,
                       const char *profile) {
  const tn_shape *shape = shapes;
  printf("{\"shapes\": {");
  JSON_EACH(input, json_get(description, "inputs")) {
    json_print_string(stdout, json_get(input, "name")->text);
    printf(": %s%s", shape_text(shape++).text, input->next ? ", " : "");
  }
  printf(
      "}, \"runs\": %d, \"median_ms\": %.5f, \"least_ms\": %.5f, \"p90_ms\": %.5f, "
      "\"p99_ms\": %.5f, \"queued_ms\": %.5f, \"samples_per_second\": %.6g, "
      "\"input_copy_ms\": %.5f, \"output_copy_ms\": %.5f, \"profile\": %s}",
      t->runs, t->median, t->least, t->p90, t->p99, t->queued, samples_per_second(shapes, t),
      t->input_copy, t->output_copy, profile ? profile : "null");
}

typedef struct {
  const arguments *args;
  tn_engine *engine;
  tn_context *context;
  const json *description;
  trace_file trace;
} bench;

static void time_shapes(bench *b, const tn_shape *shapes, bool is_first) {
  for (size_t i = 0; i < tn_engine_input_count(b->engine); i++)
    bind_random(b->engine, b->context, tn_engine_input(b->engine, i), &shapes[i]);
  timing t = measure(b->context, b->args->runs);
  const char *device = json_get(b->description, "device")->text;
  if (strcmp(device, "cpu") != 0) measure_copies(b->engine, b->context, shapes, &t);
  tn_buffer *text = NULL;
  if (b->args->trace_path) check(tn_context_profile(b->context, &text));
  char *title = title_of(b->engine, shapes);
  if (is_first && b->args->json) printf("{\"device\": \"%s\", \"timings\": [", device);
  if (!is_first) printf(b->args->json ? ", " : "\n");
  if (b->args->json)
    print_json(b->description, shapes, &t, text ? tn_buffer_data(text) : NULL);
  else
    print_timing(title, shapes, &t);
  if (text) {
    report profile = report_of(text);
    const json *steps = json_get(profile.root, "steps");
    if (!b->args->json) print_profile(steps);
    trace_add(&b->trace, title, t.input_copy, steps, t.output_copy);
    report_clear(&profile);
  }
  free(title);
}

void command_bench(arguments *args) {
  if (args->trace_path) protect_sources(args, args->trace_path);
  bench b = {args, open_engine(args)};
  report description = describe_engine(b.engine);
  b.description = description.root;
  check(tn_context_create(b.engine, &b.context));
  if (args->trace_path) b.trace = trace_start(args->trace_path);
  tn_shape *shapes = allocate(tn_engine_input_count(b.engine), sizeof *shapes);
  for (size_t n = 0; choose_shapes(args, b.engine, b.description, n, shapes); n++)
    time_shapes(&b, shapes, !n);
  if (args->json) printf("]}\n");
  if (args->trace_path) trace_finish(&b.trace);
  free(shapes);
  report_clear(&description);
  tn_context_destroy(b.context);
  tn_engine_destroy(b.engine);
}
