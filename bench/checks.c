// What Tenon's checks add to a run with two tensors, both of them wrapped bare pointers.
//
//   bench_checks [DEVICE]
//
// The library cannot run without its checks. So this times runs whose launch and wait have been
// taken out of the back end: what is left is every check, and some bookkeeping besides.
#include "measure.h"
#include "runtime/device.h"

enum { ROUNDS = 1001, RUNS = 100, BYTES = 64 };

// y = Relu(x), for float32 [n,16], in ONNX.
static const char model[] =
    "\x08\x09\x42\x02\x10\x11\x3a\x29"
    "\x0a\x0c\x0a\x01x\x12\x01y\x22\x04Relu"
    "\x5a\x14\x0a\x01x\x12\x0f\x0a\x0d\x08\x01\x12\x09\x0a\x03\x12\x01n\x0a\x02\x08\x10"
    "\x62\x03\x0a\x01y";
static const tn_shape shape = {2, {1, 16}};

typedef struct {
  tn_context *context;
  tn_buffer *x, *y;
} subject;

static void run(const subject *s) { check(tn_context_run(s->context)); }

static void bind_and_run(const subject *s) {
  check(
      tn_context_bind_input(s->context, "x", TN_WITH(tn_binding, .buffer = s->x, .shape = &shape)));
  check(tn_context_bind_output(s->context, "y", TN_WITH(tn_binding, .buffer = s->y)));
  run(s);
}

static void report(const char *label, void (*call)(const subject *), const subject *s) {
  double seconds[ROUNDS];
  for (int round = 0; round < ROUNDS; round++) {
    double start = tn_system_seconds();
    for (int i = 0; i < RUNS; i++) call(s);
    seconds[round] = (tn_system_seconds() - start) / RUNS;
  }
  printf("%-40s %6.2f us\n", label, 1e6 * tn_median(seconds, ROUNDS));
}

static tn_status skip_job(const tn_job *job, void *stream) { return (void)job, (void)stream, NULL; }
static tn_status skip_graph(void *graph, void *stream) { return (void)graph, (void)stream, NULL; }
static tn_status skip_wait(void *stream) { return (void)stream, NULL; }

static void take_out_the_work(tn_backend *backend) {
  static tn_device_ops idle;
  backend->launch = skip_job;
  if (!backend->device) return;
  idle = *backend->device;
  idle.graph_launch = skip_graph;
  idle.stream_wait = skip_wait;
  backend->device = &idle;
}

static void release(void *owner) { tn_buffer_destroy(owner); }

static tn_buffer *bare_pointer(tn_device *device) {
  tn_buffer *owner, *wrapped;
  check(tn_buffer_create(device, TN_PLACE_DEVICE, BYTES, &owner));
  check(tn_buffer_write(owner, 0, (char[BYTES]){0}, BYTES));
  check(tn_buffer_wrap(device, TN_PLACE_DEVICE, tn_buffer_data(owner), BYTES, release, owner,
                       &wrapped));
  return wrapped;
}

int main(int argc, char **argv) {
  tn_engine *engine;
  check(tn_engine_build_from_memory(model, sizeof model - 1,
                                    TN_WITH(tn_build_options, .device = argc > 1 ? argv[1] : NULL),
                                    &engine));
  tn_device *device = tn_engine_device(engine);
  subject s = {.x = bare_pointer(device), .y = bare_pointer(device)};
  check(tn_context_create(engine, &s.context));
  bind_and_run(&s);
  printf("%s (%s)\n", tn_device_name(device), device->backend->model);
  report("a whole run", run, &s);
  take_out_the_work(device->backend);
  report("without its launch and wait", run, &s);
  report("the same, binding both tensors anew", bind_and_run, &s);
  tn_context_destroy(s.context);
  tn_buffer_destroy(s.x);
  tn_buffer_destroy(s.y);
  tn_engine_destroy(engine);
  return 0;
}
