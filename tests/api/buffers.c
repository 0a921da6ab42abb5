#include "check.h"

static const tn_place places[] = {TN_PLACE_DEVICE, TN_PLACE_PINNED, TN_PLACE_HOST};

TEST(copies_go_between_all_places) {
  tn_stream *stream;
  OK(tn_stream_create(test_device, &stream));
  for (size_t i = 0; i < 18; i++) {
    tn_buffer *from = ramp(places[i % 3], 6, 10), *to = ramp(places[i / 3 % 3], 4, 0);
    float got[4];
    OK(tn_buffer_copy(to, 4, from, 12, 8, i < 9 ? stream : NULL));
    tn_buffer_destroy(from);
    OK(tn_buffer_read(to, 0, got, sizeof got));
    EXPECT(got[0] == 0 && got[1] == 13 && got[2] == 14 && got[3] == 3);
    tn_buffer_destroy(to);
  }
  tn_stream_destroy(stream);
}

TEST(a_copy_that_does_not_fit_is_refused_and_writes_nothing) {
  static float large[10000];
  tn_buffer *small = ramp(TN_PLACE_DEVICE, 10, 5), *other = ramp(TN_PLACE_PINNED, 20, 0);
  REFUSED(tn_buffer_read(small, 0, large, sizeof large), "40000 bytes", "source buffer has 40",
          "1000 times");
  REFUSED(tn_buffer_write(small, 1, large, 40), "40 bytes", "destination buffer has 40",
          "offset 1");
  REFUSED(tn_buffer_copy(small, 0, other, 0, 41, NULL), "41 bytes", "has 40");
  REFUSED(tn_buffer_copy(other, 0, small, SIZE_MAX, 2, NULL), "source buffer has 40");
  REFUSED(tn_buffer_copy(other, 4, other, 0, 8, NULL), "overlap");
  EXPECT(large[0] == 0);
  OK(tn_buffer_read(small, 36, large, 4));
  EXPECT(large[0] == 14);
  tn_buffer_destroy(small);
  tn_buffer_destroy(other);
}

TEST(sizes_from_a_dynamic_axis_are_refused) {
  tn_buffer *buffer;
  size_t bytes;
  REFUSED(tn_buffer_create(test_device, TN_PLACE_DEVICE, (size_t)-2048, &buffer), "-2048",
          "dynamic axis");
  REFUSED(tn_shape_bytes(SHAPE(TN_DYNAMIC, 512), TN_FLOAT32, &bytes), "axis 0", "[-1,512]",
          "dynamic");
  REFUSED(tn_shape_bytes(SHAPE(1 << 30, 1 << 30, 0), TN_FLOAT32, &bytes), "limit");
  OK(tn_shape_bytes(SHAPE(10, 512), TN_FLOAT16, &bytes));
  EXPECT(bytes == 10240 && !buffer);
}

TEST(running_out_of_memory_gives_the_bytes_needed) {
  tn_buffer *buffer;
  REFUSED_AS(TN_OUT_OF_MEMORY,
             tn_buffer_create(test_device, TN_PLACE_DEVICE, (size_t)1 << 50, &buffer),
             "1125899906842624 bytes");
}

static void count_release(void *count) { ++*(int *)count; }

TEST(wrapped_memory_is_released_once_nothing_holds_it) {
  float memory[4] = {0};
  int released = 0;
  tn_buffer *buffer;
  tn_context *context = test_context("affine");
  REFUSED(tn_buffer_wrap(NULL, TN_PLACE_HOST, NULL, 16, count_release, &released, &buffer), "NULL");
  OK(tn_buffer_wrap(NULL, TN_PLACE_HOST, memory, sizeof memory, count_release, &released, &buffer));
  OK(tn_context_bind_input(context, "x", BINDING(.buffer = buffer)));
  tn_buffer_destroy(buffer);
  EXPECT(released == 0);
  OK(tn_context_bind_input(context, "x", NULL));
  EXPECT(released == 1);
  tn_context_destroy(context);
}

DRIVER_TEST(bare_pointers_are_measured_through_the_driver) {
  float host[4];
  tn_buffer *real = ramp(TN_PLACE_DEVICE, 8, 0), *pinned = ramp(TN_PLACE_PINNED, 8, 0), *bare;
  char *data = tn_buffer_data(real);
  REFUSED(tn_buffer_wrap(test_device, TN_PLACE_DEVICE, host, 16, NULL, NULL, &bare),
          "ordinary host memory");
  REFUSED(
      tn_buffer_wrap(test_device, TN_PLACE_DEVICE, tn_buffer_data(pinned), 16, NULL, NULL, &bare),
      "pinned");
  REFUSED(tn_buffer_wrap(test_device, TN_PLACE_DEVICE, data + 16, 32, NULL, NULL, &bare),
          "32 bytes", "after 16");
  OK(tn_buffer_wrap(test_device, TN_PLACE_DEVICE, data + 16, 16, NULL, NULL, &bare));

  tn_context *context = test_context("affine");
  OK(tn_context_bind_input(context, "x", BINDING(.buffer = bare, .shape = SHAPE(1, 4))));
  OK(tn_context_run(context));
  tn_buffer_destroy(real);
  REFUSED(tn_context_run(context), "input 'x'", "freed");
  expect_usable(context);
  tn_buffer_destroy(bare);
  tn_buffer_destroy(pinned);
  tn_context_destroy(context);
}

DRIVER_TEST(a_cpu_engine_refuses_a_gpus_memory_and_streams) {
  tn_engine *engine;
  tn_context *context;
  tn_stream *stream;
  tn_buffer *x = ramp(TN_PLACE_DEVICE, 4, 0);
  OK(tn_engine_build(test_path("affine"), TN_WITH(tn_build_options, .device = "cpu"), &engine));
  OK(tn_context_create(engine, &context));
  OK(tn_stream_create(test_device, &stream));
  REFUSED(tn_context_bind_input(context, "x", BINDING(.buffer = x)), "is on cuda:0",
          "engine is on cpu");
  REFUSED(tn_context_enqueue(context, stream), "stream is on cuda:0");
  tn_buffer *y = ramp(TN_PLACE_HOST, 4, 0), *pinned = ramp(TN_PLACE_PINNED, 4, 5);
  OK(tn_context_bind_input(context, "x", BINDING(.buffer = pinned, .shape = SHAPE(1, 4))));
  OK(tn_context_bind_output(context, "y", BINDING(.buffer = y)));
  OK(tn_context_run(context));
  expect_affine(y, 1, 5);
  tn_buffer_destroy(pinned);
  tn_buffer_destroy(y);
  tn_stream_destroy(stream);
  tn_buffer_destroy(x);
  tn_context_destroy(context);
  tn_engine_destroy(engine);
}

ANYWHERE_TEST(fills_write_their_range_and_nothing_else) {
  tn_stream *stream;
  OK(tn_stream_create(test_device, &stream));
  for (size_t i = 0; i < 2 * COUNT(places); i++) {
    tn_stream *queue = i % 2 ? stream : NULL;
    tn_buffer *buffer = ramp(places[i / 2], 4, 0);
    uint32_t got[4];
    OK(tn_buffer_fill(buffer, 0, 0x01020304, 4, 4, queue));
    OK(tn_buffer_fill(buffer, 4, 0x0506, 2, 2, queue));
    OK(tn_buffer_fill(buffer, 8, 0x07, 1, 4, queue));
    REFUSED(tn_buffer_fill(buffer, 4, 0, 4, 4, queue), "4 x 4 bytes", "has 16", "offset 4");
    REFUSED(tn_buffer_fill(buffer, 0, 0, 4, SIZE_MAX / 4 + 2, queue), "overflows");
    REFUSED(tn_buffer_fill(buffer, 1, 0, 2, 1, queue), "not aligned");
    REFUSED(tn_buffer_fill(buffer, 0, 256, 1, 1, queue), "256 does not fit");
    REFUSED(tn_buffer_fill(buffer, 0, 0, 3, 1, queue), "1, 2 or 4");
    OK(tn_buffer_read(buffer, 0, got, sizeof got));
    EXPECT(got[0] == 0x01020304 && got[1] == 0x05060506 && got[2] == 0x07070707 &&
           got[3] == got[0]);
    tn_buffer_destroy(buffer);
  }
  tn_stream_destroy(stream);
}

ANYWHERE_TEST(an_invalidated_buffer_cannot_be_read_until_it_is_written) {
  tn_buffer *buffer = ramp(TN_PLACE_DEVICE, 1, 5);
  float got = 0;
  OK(tn_buffer_invalidate(buffer, "100%s wrong"));
  REFUSED(tn_buffer_read(buffer, 0, &got, sizeof got), "failed", "100%s wrong");
  OK(tn_buffer_write(buffer, 0, &(float){6}, sizeof got));
  OK(tn_buffer_read(buffer, 0, &got, sizeof got));
  EXPECT(got == 6);
  tn_buffer_destroy(buffer);
}

DRIVER_TEST(a_bare_pointer_reaches_to_the_end_of_its_allocation) {
  tn_buffer *rest;
  for (size_t i = 0; i < 2; i++) {
    tn_buffer *whole = ramp(places[i], 100, 0);
    OK(tn_buffer_wrap_pointer(test_device, (char *)tn_buffer_data(whole) + 40, &rest));
    EXPECT(tn_buffer_size(rest) == 360 && tn_buffer_place(rest) == places[i]);
    tn_buffer_destroy(rest);
    tn_buffer_destroy(whole);
  }
  REFUSED(tn_buffer_wrap_pointer(test_device, &rest, &rest), "ordinary host memory");
  REFUSED(tn_buffer_wrap_pointer(test_device, NULL, &rest), "NULL");
}

TEST(the_cpu_cannot_measure_a_bare_pointer) {
  tn_device *cpu;
  tn_buffer *rest;
  OK(tn_device_open("cpu", &cpu));
  REFUSED(tn_buffer_wrap_pointer(cpu, &rest, &rest), "on the CPU", "unknown");
  tn_device_destroy(cpu);
}
