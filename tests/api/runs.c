// Runs: their results' lifetimes, their order, errors inside kernels, and threads.
#include <pthread.h>

#include "check.h"

static void bind_ramp(tn_context *context, int64_t rows, float first) {
  tn_buffer *x = ramp(TN_PLACE_DEVICE, 4 * (size_t)rows, first);
  OK(tn_context_bind_input(context, "x", BINDING(.buffer = x, .shape = SHAPE(rows, 4))));
  tn_buffer_destroy(x);
}

TEST(a_result_that_is_kept_does_not_change) {
  tn_context *context = test_context("affine");
  tn_buffer *results[6];
  REFUSED(tn_context_get_output(context, "y", &results[0]), "not run yet");
  for (size_t i = 0; i < COUNT(results); i++) {
    bind_ramp(context, 2, 10 * (float)i);
    OK(tn_context_enqueue(context, NULL));
    OK(tn_context_get_output(context, "y", &results[i]));
    OK(tn_context_enqueue(context, NULL));
  }
  tn_context_destroy(context);
  for (size_t i = 0; i < COUNT(results); i++) {
    expect_affine(results[i], 2, 10 * (float)i);
    tn_buffer_destroy(results[i]);
  }
}

TEST(more_shapes_than_the_cache_holds_all_run) {
  tn_context *context = test_context("affine");
  for (int i = 0; i < 100; i++) {
    int rows = i * 7 % 41;
    tn_buffer *y;
    bind_ramp(context, rows, (float)i);
    OK(tn_context_enqueue(context, NULL));
    OK(tn_context_get_output(context, "y", &y));
    EXPECT(tn_buffer_size(y) == 16 * (size_t)rows);
    expect_affine(y, (size_t)rows, (float)i);
    tn_buffer_destroy(y);
  }
  tn_context_destroy(context);
}

// Each run has buffers of its own, so on a GPU every launch patches a graph that is still running.
TEST(queued_runs_match_waited_ones_as_buffers_streams_and_batches_change) {
  enum { RUNS = 24, FACE = 3 * 8 * 8, WIDTH = 512, MOST = 9 };
  static float got[MOST * WIDTH], want[MOST * WIDTH];
  tn_context *queued = test_context("embedder"), *waited = test_context("embedder");
  tn_stream *streams[2];
  tn_buffer *inputs[RUNS], *outputs[RUNS], *result;
  for (size_t i = 0; i < COUNT(streams); i++) OK(tn_stream_create(test_device, &streams[i]));
  for (size_t i = 0; i < RUNS; i++) {
    inputs[i] =
        ramp(i % 4 ? TN_PLACE_DEVICE : TN_PLACE_PINNED, (size_t)MOST * FACE, -10 * (float)i);
    outputs[i] = ramp(i % 3 ? TN_PLACE_DEVICE : TN_PLACE_PINNED, (size_t)MOST * WIDTH, 0);
  }
  for (int64_t i = 0; i < RUNS; i++) {
    OK(tn_context_bind_input(queued, NULL,
                             BINDING(.buffer = inputs[i], .shape = SHAPE(1 + i / 8 * 4, 3, 8, 8))));
    OK(tn_context_bind_output(queued, NULL, BINDING(.buffer = outputs[i])));
    OK(tn_context_enqueue(queued, streams[i % 2]));
  }
  for (int64_t i = 0; i < RUNS; i++) {
    OK(tn_context_bind_input(waited, NULL,
                             BINDING(.buffer = inputs[i], .shape = SHAPE(1 + i / 8 * 4, 3, 8, 8))));
    OK(tn_context_run(waited));
    OK(tn_context_get_output(waited, NULL, &result));
    OK(tn_buffer_read(result, 0, want, tn_buffer_size(result)));
    OK(tn_buffer_read(outputs[i], 0, got, tn_buffer_size(result)));
    for (size_t at = 0; at < tn_buffer_size(result) / sizeof(float); at++)
      EXPECT(got[at] == want[at]);
    tn_buffer_destroy(result);
    tn_buffer_destroy(inputs[i]);
    tn_buffer_destroy(outputs[i]);
  }
  for (size_t i = 0; i < COUNT(streams); i++) tn_stream_destroy(streams[i]);
  tn_context_destroy(queued);
  tn_context_destroy(waited);
}

TEST(work_that_shares_a_buffer_is_ordered_across_streams) {
  enum { ROWS = 1 << 20 };
  const size_t count = 4 * (size_t)ROWS;
  tn_context *context = test_context("affine");
  tn_stream *streams[3];
  tn_buffer *source = ramp(TN_PLACE_PINNED, count, 1), *x = ramp(TN_PLACE_DEVICE, count, 0);
  tn_buffer *y = ramp(TN_PLACE_DEVICE, count, 0), *back = ramp(TN_PLACE_PINNED, count, 0);
  for (size_t i = 0; i < COUNT(streams); i++) OK(tn_stream_create(test_device, &streams[i]));
  OK(tn_context_bind_input(context, "x", BINDING(.buffer = x, .shape = SHAPE(ROWS, 4))));
  OK(tn_context_bind_output(context, "y", BINDING(.buffer = y)));
  OK(tn_context_run(context));
  OK(tn_buffer_copy(x, 0, source, 0, 4 * count, streams[0]));
  OK(tn_context_enqueue(context, streams[1]));
  OK(tn_buffer_copy(back, 0, y, 0, 4 * count, streams[2]));
  tn_buffer_destroy(source);
  tn_buffer_destroy(x);
  tn_buffer_destroy(y);
  OK(tn_stream_wait(streams[2]));
  expect_affine(back, ROWS, 1);
  tn_buffer_destroy(back);
  for (size_t i = 0; i < COUNT(streams); i++) tn_stream_destroy(streams[i]);
  tn_context_destroy(context);
}

TEST(an_index_out_of_range_is_an_error_and_no_fault) {
  tn_context *context = test_context("lookup");
  tn_buffer *ids, *rows = ramp(TN_PLACE_DEVICE, 4, 0);
  float got[4];
  OK(tn_buffer_create(test_device, TN_PLACE_DEVICE, 16, &ids));
  OK(tn_buffer_write(ids, 0, (int64_t[]){1, 1 << 30}, 16));
  OK(tn_context_bind_input(context, NULL, BINDING(.buffer = ids)));
  OK(tn_context_bind_output(context, NULL, BINDING(.buffer = rows)));
  REFUSED(tn_context_run(context), "node 'rows' (Gather)", "index 1073741824", "size 3");

  // The CPU knows at once, and a GPU by the next copy or wait.
  tn_status queued = tn_context_enqueue(context, NULL);
  bool is_late = !queued;
  if (!is_late) REFUSED(queued, "index 1073741824");
  REFUSED(tn_buffer_read(rows, 0, got, sizeof got), "index 1073741824");
  if (is_late) REFUSED(tn_context_wait(context), "index 1073741824");

  OK(tn_buffer_write(ids, 8, &(int64_t){-1}, 8));
  OK(tn_context_run(context));
  OK(tn_buffer_read(rows, 0, got, sizeof got));
  EXPECT(got[0] == 2 && got[1] == 3 && got[2] == 4 && got[3] == 5);
  tn_buffer_destroy(ids);
  tn_buffer_destroy(rows);
  tn_context_destroy(context);
}

TEST(handles_may_be_destroyed_in_any_order) {
  enum { HANDLES = 4, ORDERS = 24 };
  tn_buffer *file;
  OK(tn_engine_save_to_memory(test_engine("affine"), &file));
  for (int order = 0; order < ORDERS; order++) {
    tn_engine *engine;
    tn_context *context;
    tn_stream *stream;
    tn_buffer *y;
    OK(tn_engine_load_from_memory(tn_buffer_data(file), tn_buffer_size(file),
                                  TN_WITH(tn_load_options, .device = test_device_name), &engine));
    OK(tn_context_create(engine, &context));
    OK(tn_stream_create(tn_engine_device(engine), &stream));
    bind_ramp(context, 5, 3);
    OK(tn_context_enqueue(context, stream));
    OK(tn_context_get_output(context, "y", &y));
    int left[HANDLES] = {0, 1, 2, 3};
    for (int count = HANDLES, rest = order; count; rest /= count--) {
      int handle = left[rest % count];
      left[rest % count] = left[count - 1];
      if (handle == 0) tn_engine_destroy(engine);
      if (handle == 1) tn_context_destroy(context);
      if (handle == 2) tn_stream_destroy(stream);
      if (handle == 3) expect_affine(y, 5, 3), tn_buffer_destroy(y);
    }
  }
  tn_buffer_destroy(file);
}

static tn_context *left_for_exit;

// As a C++ global would, perhaps after the driver has shut itself down.
__attribute__((destructor)) static void destroy_at_exit(void) { tn_context_destroy(left_for_exit); }

ANYWHERE_TEST(a_context_with_a_queued_run_may_be_left_for_the_exit) {
  left_for_exit = test_context("affine");
  expect_usable(left_for_exit);
  OK(tn_context_enqueue(left_for_exit, NULL));
}

static void *run_alone(void *engine) {
  tn_context *context;
  OK(tn_context_create(engine, &context));
  for (int i = 0; i < 20; i++) expect_usable(context);
  tn_context_destroy(context);
  return NULL;
}

TEST(threads_share_an_engine) {
  pthread_t threads[4];
  for (size_t i = 0; i < COUNT(threads); i++)
    EXPECT(!pthread_create(&threads[i], NULL, run_alone, test_engine("affine")));
  for (size_t i = 0; i < COUNT(threads); i++) EXPECT(!pthread_join(threads[i], NULL));
}

static void use_while_busy(void *context) { REFUSED_AS(TN_BUSY, tn_context_run(context), "busy"); }

// A release callback runs inside a call, which stands in for a second thread without any timing.
TEST(a_context_serves_one_call_at_a_time) {
  float memory[4];
  tn_buffer *x;
  tn_context *context = test_context("affine");
  OK(tn_buffer_wrap(NULL, TN_PLACE_HOST, memory, sizeof memory, use_while_busy, context, &x));
  OK(tn_context_bind_input(context, "x", BINDING(.buffer = x)));
  tn_buffer_destroy(x);
  expect_usable(context);
  tn_context_destroy(context);
}

void expect_to_be_captured(tn_context *context) {
  int (*begin)(void *, int), (*end)(void *, void **),
      (*instantiate)(void **, void *, unsigned long long), (*launch)(void *, void *);
  void *graph, *exec;
  FIND_IN_DRIVER(begin, "cuStreamBeginCapture_v2");
  FIND_IN_DRIVER(end, "cuStreamEndCapture");
  FIND_IN_DRIVER(instantiate, "cuGraphInstantiateWithFlags");
  FIND_IN_DRIVER(launch, "cuGraphLaunch");
  int (*retain)(void **, int), (*set_current)(void *);
  void *primary;
  FIND_IN_DRIVER(retain, "cuDevicePrimaryCtxRetain");
  FIND_IN_DRIVER(set_current, "cuCtxSetCurrent");
  EXPECT(!retain(&primary, 0) && !set_current(primary));

  tn_stream *stream;
  tn_buffer *x = ramp(TN_PLACE_DEVICE, 8, 0);
  tn_buffer *y = ramp(TN_PLACE_DEVICE, 8, 0);
  tn_buffer *later = ramp(TN_PLACE_HOST, 8, 50);
  OK(tn_stream_create(test_device, &stream));
  OK(tn_context_bind_input(context, "x", BINDING(.buffer = x, .shape = SHAPE(2, 4))));
  OK(tn_context_bind_output(context, "y", BINDING(.buffer = y)));
  OK(tn_context_run(context));
  EXPECT(!begin(tn_stream_handle(stream), 0));
  OK(tn_context_set_input_shape(context, "x", SHAPE(1, 4)));
  REFUSED(tn_context_enqueue(context, stream), "captured", "run once");
  OK(tn_context_set_input_shape(context, "x", SHAPE(2, 4)));
  OK(tn_context_enqueue(context, stream));
  EXPECT(!end(tn_stream_handle(stream), &graph) && !instantiate(&exec, graph, 0));

  OK(tn_buffer_copy(x, 0, later, 0, 32, NULL));
  EXPECT(!launch(exec, tn_stream_handle(stream)));
  OK(tn_stream_wait(stream));
  expect_affine(y, 2, 50);
  tn_buffer *buffers[] = {x, y, later};
  for (size_t i = 0; i < COUNT(buffers); i++) tn_buffer_destroy(buffers[i]);
  tn_stream_destroy(stream);
  tn_context_destroy(context);
  EXPECT(!set_current(NULL));
}

GPU_TEST(a_run_can_be_captured_into_the_callers_graph) {
  expect_to_be_captured(test_context("affine"));
}
