// What an engine with one float32 input and one output costs on a GPU besides its kernels, as JSON.
//
//   bench_start ENGINE [BATCH ...]
//
// It starts at batch 1, once the CUDA context exists, and then goes through the other batches.
#include "backends/cuda/driver.h"
#include "measure.h"
#include "runtime/device.h"

enum { WARM_RUNS = 20, QUEUED_RUNS = 100, MOST_WAITED_RUNS = 501 };

typedef struct {
  tn_device *device;
  tn_engine *engine;
  tn_context *context;
} subject;

static size_t free_device_bytes(const subject *s) {
  size_t available, total;
  check(tn_backend_enter(s->device->backend));
  check(tn_cu_check(tn_cu.mem_get_info(&available, &total), "count its memory"));
  tn_backend_leave(s->device->backend);
  return available;
}

// Not zeros, on which a GPU draws less power and so runs faster.
static void fill(tn_buffer *buffer, size_t count) {
  float *values;
  check(TN_ALLOC(values, count));
  for (size_t i = 0; i < count; i++) values[i] = (float)(i * 2654435761u % 4093) / 1024 - 2;
  check(tn_buffer_write(buffer, 0, values, count * sizeof *values));
  tn_free(values);
}

static void bind_port(const subject *s, bool is_input, tn_place place, int64_t batch) {
  const tn_tensor_info *info =
      is_input ? tn_engine_input(s->engine, 0) : tn_engine_output(s->engine, 0);
  tn_shape shape = info->shape;
  shape.dims[0] = batch;
  size_t count = (size_t)tn_shape_count(&shape);
  tn_buffer *buffer;
  check(tn_buffer_create(s->device, place, count * sizeof(float), &buffer));
  if (is_input) fill(buffer, count);
  check((is_input ? tn_context_bind_input : tn_context_bind_output)(
      s->context, info->name, TN_WITH(tn_binding, .buffer = buffer, .shape = &shape)));
  tn_buffer_destroy(buffer);
}

static void bind(const subject *s, tn_place place, int64_t batch) {
  bind_port(s, true, place, batch);
  bind_port(s, false, place, batch);
}

// The median of runs that are each waited for.
static double waited_seconds(const subject *s, size_t runs) {
  double seconds[MOST_WAITED_RUNS];
  for (size_t i = 0; i < runs; i++) {
    double start = tn_system_seconds();
    check(tn_context_run(s->context));
    seconds[i] = tn_system_seconds() - start;
  }
  return tn_median(seconds, runs);
}

// The mean of runs that are queued back to back.
static double queued_seconds(const subject *s) {
  double start = tn_system_seconds();
  for (int i = 0; i < QUEUED_RUNS; i++) check(tn_context_enqueue(s->context, NULL));
  check(tn_context_wait(s->context));
  return (tn_system_seconds() - start) / QUEUED_RUNS;
}

static void start_up(subject *s, const char *path) {
  size_t before = free_device_bytes(s);
  double start = tn_system_seconds();
  check(tn_engine_load(path, TN_WITH(tn_load_options, .device = "cuda"), &s->engine));
  double loaded = tn_system_seconds();
  check(tn_context_create(s->engine, &s->context));
  bind(s, TN_PLACE_PINNED, 1);
  check(tn_context_run(s->context));
  printf("\"load\": %g, \"first_result\": %g, ", loaded - start, tn_system_seconds() - start);
  printf("\"device_bytes\": %zu, ", before - free_device_bytes(s));
  printf("\"pinned\": %g", waited_seconds(s, MOST_WAITED_RUNS));
}

static void time_batch(const subject *s, int64_t batch) {
  bind(s, TN_PLACE_DEVICE, batch);
  double first = waited_seconds(s, 1), waited = waited_seconds(s, WARM_RUNS);
  printf(",\n \"%" PRId64 "\": {\"first\": %g, \"waited\": %g, \"queued\": %g}", batch, first,
         waited, queued_seconds(s));
}

int main(int argc, char **argv) {
  if (argc < 2) check(tn_error(TN_INVALID_ARGUMENT, "usage: bench_start ENGINE [BATCH ...]"));
  subject s;
  check(tn_device_open("cuda", &s.device));
  printf("{\"gpu\": \"%s\", ", s.device->backend->model);
  start_up(&s, argv[1]);
  time_batch(&s, 1);
  for (int i = 2; i < argc; i++) time_batch(&s, strtol(argv[i], NULL, 10));
  printf("}\n");
  tn_context_destroy(s.context);
  tn_engine_destroy(s.engine);
  tn_device_destroy(s.device);
  return 0;
}
