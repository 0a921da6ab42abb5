// Events, waits and what a device says of its memory.
#include "check.h"

ANYWHERE_TEST(events_time_a_stream_and_order_another) {
  tn_stream *first, *second;
  tn_event *start, *end;
  double seconds;
  OK(tn_stream_create(test_device, &first));
  OK(tn_stream_create(test_device, &second));
  OK(tn_event_create(test_device, &start));
  OK(tn_event_create(test_device, &end));
  EXPECT(tn_event_is_done(end));
  OK(tn_event_wait(end));
  OK(tn_event_record(start, first));
  REFUSED(tn_event_get_seconds(start, end, &seconds), "not been recorded");

  // Two buffers on one memory, so that only the event orders the streams.
  enum { WORDS = 1 << 22 };
  tn_buffer *memory, *alias, *last = ramp(TN_PLACE_PINNED, 1, 0);
  OK(tn_buffer_create(test_device, TN_PLACE_DEVICE, sizeof(uint32_t) * WORDS, &memory));
  OK(tn_buffer_wrap(test_device, TN_PLACE_DEVICE, tn_buffer_data(memory), tn_buffer_size(memory),
                    NULL, NULL, &alias));
  uint32_t rounds = test_home == ON_GPU ? 200 : 1;
  for (uint32_t i = 1; i <= rounds; i++) OK(tn_buffer_fill(memory, 0, i, 4, WORDS, first));
  OK(tn_event_record(end, first));
  OK(tn_stream_follow(second, end));
  OK(tn_buffer_copy(last, 0, alias, tn_buffer_size(alias) - 4, 4, second));
  OK(tn_stream_wait(second));
  EXPECT(*(uint32_t *)tn_buffer_data(last) == rounds);
  OK(tn_device_wait(test_device));
  EXPECT(tn_event_is_done(end) && tn_stream_is_done(first));
  OK(tn_event_get_seconds(start, end, &seconds));
  EXPECT(seconds > 0);

  tn_stream_destroy(first);
  tn_stream_destroy(second);
  tn_event_destroy(start);
  tn_event_destroy(end);
  tn_buffer_destroy(alias);
  tn_buffer_destroy(memory);
  tn_buffer_destroy(last);
}

ANYWHERE_TEST(a_device_counts_its_memory) {
  size_t available, total;
  OK(tn_device_get_memory(test_device, &available, &total));
  EXPECT(available > 0 && available <= total);
}
