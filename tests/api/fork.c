// What a forked child can use. Windows has none.
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static void expect_refusals_in_child(tn_context *context, tn_buffer *y, tn_stream *stream) {
  float value;
  tn_device *device;
  tn_buffer *buffer;
  REFUSED_AS(TN_UNAVAILABLE, tn_context_run(context), "forked", "'spawn'");
  REFUSED_AS(TN_UNAVAILABLE, tn_buffer_read(y, 0, &value, sizeof value), "'spawn'");
  REFUSED_AS(TN_UNAVAILABLE, tn_stream_wait(stream), "'spawn'");
  REFUSED_AS(
      TN_UNAVAILABLE,
      tn_buffer_wrap(test_device, TN_PLACE_DEVICE, tn_buffer_data(y), 4, NULL, NULL, &buffer),
      "'spawn'");
  REFUSED_AS(TN_UNAVAILABLE, tn_device_open("cuda", &device), "'spawn'");
}

ANYWHERE_TEST(a_forked_child_has_the_cpu_but_not_the_gpu) {
  tn_engine *engine;
  tn_context *context;
  tn_stream *stream;
  tn_buffer *y;
  OK(tn_engine_build(test_path("affine"),
                     TN_WITH(tn_build_options, .device = test_device_name, .threads = 2), &engine));
  OK(tn_context_create(engine, &context));
  OK(tn_stream_create(test_device, &stream));
  expect_usable(context);
  OK(tn_context_get_output(context, "y", &y));
  pid_t child = fork();
  int messages = unclaimed_messages(), status = -1;
  if (child || strcmp(test_device_name, "cpu") == 0)
    expect_usable(context);
  else
    expect_refusals_in_child(context, y, stream);
  tn_engine_destroy(engine);
  tn_context_destroy(context);
  tn_stream_destroy(stream);
  tn_buffer_destroy(y);
  if (!child) _exit(unclaimed_messages() != messages);
  EXPECT(waitpid(child, &status, 0) == child && status == 0);
}
