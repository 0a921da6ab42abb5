// Sharing a process with other users of CUDA: their memory, their contexts and their faults.
#include "check.h"

static void set_stand_in(const char *name, int64_t value) {
  void (*set)(const char *, int64_t);
  FIND_IN_DRIVER(set, "stand_in_set");
  set(name, value);
}

static int64_t get_stand_in(const char *name) {
  int64_t (*get)(const char *);
  FIND_IN_DRIVER(get, "stand_in_get");
  return get(name);
}

static tn_status wrap(void *data, size_t bytes, tn_buffer **out_buffer) {
  return tn_buffer_wrap(test_device, TN_PLACE_DEVICE, data, bytes, NULL, NULL, out_buffer);
}

static const size_t PIECE = 2 << 20;

// As PyTorch does with expandable segments.
static void map_piece(char *address) {
  // A CUmemAllocationProp for memory on GPU 0, and a CUmemAccessDesc that lets it read and write.
  static const int properties[8] = {1, 0, 1, 0}, access[] = {1, 0, 3};
  int (*create)(uint64_t *, size_t, const void *, uint64_t), (*release)(uint64_t);
  int (*map)(void *, size_t, size_t, uint64_t, uint64_t),
      (*allow)(void *, size_t, const void *, size_t);
  FIND_IN_DRIVER(create, "cuMemCreate");
  FIND_IN_DRIVER(release, "cuMemRelease");
  FIND_IN_DRIVER(map, "cuMemMap");
  FIND_IN_DRIVER(allow, "cuMemSetAccess");
  uint64_t handle;
  EXPECT(!create(&handle, PIECE, properties, 0) && !map(address, PIECE, 0, handle, 0));
  EXPECT(!allow(address, PIECE, access, 1) && !release(handle));
}

DRIVER_TEST(virtual_memory_must_be_mapped_and_not_just_reserved) {
  int (*retain)(void **, int), (*release)(int), (*push)(void *), (*pop)(void **);
  int (*reserve)(void **, size_t, size_t, void *, uint64_t), (*unreserve)(void *, size_t),
      (*unmap)(void *, size_t);
  FIND_IN_DRIVER(retain, "cuDevicePrimaryCtxRetain");
  FIND_IN_DRIVER(release, "cuDevicePrimaryCtxRelease_v2");
  FIND_IN_DRIVER(push, "cuCtxPushCurrent_v2");
  FIND_IN_DRIVER(pop, "cuCtxPopCurrent_v2");
  FIND_IN_DRIVER(reserve, "cuMemAddressReserve");
  FIND_IN_DRIVER(unreserve, "cuMemAddressFree");
  FIND_IN_DRIVER(unmap, "cuMemUnmap");
  void *primary, *range;
  EXPECT(!retain(&primary, 0) && !push(primary) && !reserve(&range, 4 * PIECE, 0, NULL, 0));
  char *pieces[4];
  for (size_t i = 0; i < COUNT(pieces); i++) {
    pieces[i] = (char *)range + i * PIECE;
    if (i != 2) map_piece(pieces[i]);
  }

  tn_buffer *x, *y;
  tn_context *context = test_context("affine");
  REFUSED(wrap(range, 4 * PIECE, &x), "8388608 bytes", "ends after 4194304");
  REFUSED(wrap(pieces[2], 16, &x), "is not device memory");
  OK(wrap(pieces[1] - 16, 32, &x));
  OK(tn_buffer_write(x, 0, (float[]){1, 2, 3, 4, 5, 6, 7, 8}, 32));
  OK(tn_context_bind_input(context, "x", BINDING(.buffer = x, .shape = SHAPE(2, 4))));
  OK(tn_context_run(context));
  OK(tn_context_get_output(context, "y", &y));
  expect_affine(y, 2, 1);
  EXPECT(!unmap(pieces[1], PIECE));
  REFUSED(tn_context_run(context), "input 'x'", "32 bytes", "ends after 16");
  expect_usable(context);
  tn_buffer_destroy(x);
  tn_buffer_destroy(y);
  tn_context_destroy(context);
  EXPECT(!unmap(pieces[0], PIECE) && !unmap(pieces[3], PIECE) && !unreserve(range, 4 * PIECE));
  EXPECT(!pop(&primary) && !release(0));
}

DRIVER_TEST(the_callers_cuda_context_is_current_again_after_each_call) {
  int (*create)(void **, unsigned, int), (*destroy)(void *), (*get_current)(void **);
  FIND_IN_DRIVER(create, "cuCtxCreate_v2");
  FIND_IN_DRIVER(destroy, "cuCtxDestroy_v2");
  FIND_IN_DRIVER(get_current, "cuCtxGetCurrent");
  void *theirs, *current;
  EXPECT(!create(&theirs, 0, 0));
  tn_context *context = test_context("affine");
  REFUSED(tn_context_run(context), "nothing is bound");
  EXPECT(!get_current(&current) && current == theirs);
  expect_usable(context);
  tn_context_destroy(context);
  EXPECT(!get_current(&current) && current == theirs && !destroy(theirs));
}

STAND_IN_TEST(another_gpus_memory_and_streams_are_refused) {
  tn_device *other;
  tn_stream *stream;
  tn_buffer *theirs, *bare, *ours = ramp(TN_PLACE_DEVICE, 4, 0);
  tn_context *context = test_context("affine");
  REFUSED_AS(TN_UNAVAILABLE, tn_device_open("cuda:1", &other), "no cuda:1", "sees 1 GPU");
  set_stand_in("GPUS", 2);
  OK(tn_device_open("cuda:1", &other));
  OK(tn_buffer_create(other, TN_PLACE_DEVICE, 16, &theirs));
  OK(tn_stream_create(other, &stream));
  int64_t launches = get_stand_in("LAUNCHES");
  REFUSED(tn_context_bind_input(context, "x", BINDING(.buffer = theirs)), "input 'x' is on cuda:1",
          "engine is on cuda:0");
  REFUSED(wrap(tn_buffer_data(theirs), 16, &bare), "is on cuda:1, not on cuda:0");
  REFUSED(tn_context_enqueue(context, stream), "stream is on cuda:1");
  REFUSED_AS(TN_UNSUPPORTED, tn_buffer_copy(ours, 0, theirs, 0, 16, NULL), "cuda:1 and cuda:0");
  EXPECT(get_stand_in("LAUNCHES") == launches);
  expect_usable(context);
  EXPECT(get_stand_in("LAUNCHES") == launches + 1);
  tn_stream_destroy(stream);
  tn_buffer_destroy(theirs);
  tn_buffer_destroy(ours);
  tn_device_destroy(other);
  tn_context_destroy(context);
  set_stand_in("GPUS", 1);
}

STAND_IN_TEST(a_gpu_that_others_have_filled_gives_the_bytes_needed_and_free) {
  tn_engine *engine;
  tn_buffer *file, *x = ramp(TN_PLACE_HOST, 4000, 0);
  tn_context *context = test_context("affine");
  OK(tn_engine_save_to_memory(test_engine("embedder"), &file));
  int64_t memory = get_stand_in("MEMORY");
  set_stand_in("MEMORY", get_stand_in("LIVE_BYTES") + 1000);
  REFUSED_AS(TN_OUT_OF_MEMORY,
             tn_engine_load_from_memory(tn_buffer_data(file), tn_buffer_size(file), NULL, &engine),
             "bytes are needed on cuda:0", "only 1000 of");
  REFUSED_AS(TN_OUT_OF_MEMORY, tn_engine_build(test_path("embedder"), NULL, &engine),
             "bytes are needed on cuda:0");
  OK(tn_context_bind_input(context, "x", BINDING(.buffer = x, .shape = SHAPE(1000, 4))));
  REFUSED_AS(TN_OUT_OF_MEMORY, tn_context_run(context), "16000 bytes are needed", "are free");
  expect_usable(context);
  set_stand_in("MEMORY", memory);
  tn_buffer_destroy(file);
  tn_buffer_destroy(x);
  tn_context_destroy(context);
}

enum { ILLEGAL_ADDRESS = 700 };

#define REFUSED_AS_DEAD(call) \
  REFUSED_AS(TN_DEVICE_ERROR, call, "illegal memory access", "fault predates this call", "restart")

STAND_IN_TEST(a_dead_cuda_context_is_one_error_and_a_silent_teardown) {
  tn_buffer *file, *y;
  tn_engine *engine, *second;
  tn_context *context;
  tn_stream *stream;
  float value;
  OK(tn_engine_save_to_memory(test_engine("affine"), &file));
  OK(tn_engine_load_from_memory(tn_buffer_data(file), tn_buffer_size(file), NULL, &engine));
  OK(tn_context_create(engine, &context));
  OK(tn_stream_create(test_device, &stream));
  expect_usable(context);
  OK(tn_context_enqueue(context, stream));
  OK(tn_context_get_output(context, "y", &y));

  set_stand_in("FAULT", ILLEGAL_ADDRESS);
  REFUSED_AS_DEAD(tn_context_run(context));
  // That call let go of the queued run, which must not now pass for done.
  REFUSED_AS_DEAD(tn_context_wait(context));
  REFUSED_AS_DEAD(tn_buffer_read(y, 0, &value, sizeof value));
  REFUSED_AS_DEAD(
      tn_engine_load_from_memory(tn_buffer_data(file), tn_buffer_size(file), NULL, &second));
  tn_engine_destroy(engine);
  tn_stream_destroy(stream);
  tn_context_destroy(context);
  tn_buffer_destroy(y);
  tn_buffer_destroy(file);
  EXPECT(!unclaimed_messages());
  set_stand_in("FAULT", 0);
}

STAND_IN_TEST(a_fault_after_a_launch_is_not_blamed_on_others) {
  tn_context *context = test_context("affine");
  expect_usable(context);
  set_stand_in("NEXT_FAULT", ILLEGAL_ADDRESS);
  REFUSED_AS(TN_DEVICE_ERROR, tn_context_run(context), "is in this call's work or", "restart");
  REFUSED_AS_DEAD(tn_context_run(context));
  tn_context_destroy(context);
  set_stand_in("FAULT", 0);
}
