// Copies between buffers, and between a buffer and the caller's memory; and fills.
#include "runtime/device.h"

typedef struct {
  tn_buffer *buffer;
  size_t offset;
} side;

static tn_status check_range(side s, size_t bytes, const char *role, const char *work) {
  size_t size = s.buffer->size;
  if (s.offset <= size && bytes <= size - s.offset) return tn_buffer_measure(s.buffer);
  tn_phrase phrase = {""};
  if (s.offset) tn_phrase_add(&phrase, " and the %s starts at offset %zu", work, s.offset);
  if (!s.offset && size && bytes % size == 0)
    tn_phrase_add(&phrase, "; the %s is %zu times as large", work, bytes / size);
  return tn_error(TN_INVALID_ARGUMENT, "the %s buffer has %zu bytes%s", role, size, phrase.text);
}

static char *start_of(side s) { return s.buffer->data + s.offset; }

static tn_status check(side to, side from, size_t bytes, const tn_stream *stream) {
  TN_TRY(check_range(from, bytes, "source", "copy"));
  TN_TRY(check_range(to, bytes, "destination", "copy"));
  if (!bytes) return NULL;
  uintptr_t a = (uintptr_t)start_of(to), b = (uintptr_t)start_of(from);
  if (a < b + bytes && b < a + bytes)
    return tn_error(TN_INVALID_ARGUMENT, "the source and the destination overlap");
  tn_device *to_gpu = tn_buffer_gpu(to.buffer), *from_gpu = tn_buffer_gpu(from.buffer);
  if (to_gpu && from_gpu && to_gpu != from_gpu)
    return tn_error(TN_UNSUPPORTED, "the buffers belong to %s and %s; copy through host memory",
                    tn_device_name(from_gpu), tn_device_name(to_gpu));
  return to_gpu || from_gpu ? tn_stream_check(stream, to_gpu ? to_gpu : from_gpu) : NULL;
}

// A failure follows its data, so that reading the copy reports it too.
static tn_status inherit_failure(const void *source) {
  return tn_buffer_check_failure((tn_buffer *)source);
}

static tn_status queue(tn_device *gpu, side to, side from, size_t bytes, void *stream) {
  const tn_device_ops *device = gpu->backend->device;
  bool is_captured = device->stream_is_capturing(stream);
  tn_hold holds[] = {{to.buffer, true}, {from.buffer, false}};
  tn_work work = {holds, TN_COUNT(holds), inherit_failure, from.buffer};
  if (!is_captured) {
    tn_tracker_poll(&gpu->tracker);
    TN_TRY(tn_buffer_check_failure(from.buffer));
    TN_TRY(tn_tracker_order(&gpu->tracker, stream, &work));
  }
  tn_buffer_note_write(to.buffer, to.offset ? 0 : bytes);
  TN_TRY(device->copy(start_of(to), start_of(from), bytes, stream));
  return is_captured ? NULL : tn_tracker_add(&gpu->tracker, stream, &work);
}

static tn_status copy_now(tn_device *gpu, side to, side from, size_t bytes,
                          const tn_stream *stream) {
  if (gpu && stream) TN_TRY(gpu->backend->device->stream_wait(stream->handle));
  TN_TRY(tn_buffer_settle(from.buffer, false));
  TN_TRY(tn_buffer_settle(to.buffer, true));
  TN_TRY(tn_buffer_check_failure(from.buffer));
  tn_buffer_note_write(to.buffer, to.offset ? 0 : bytes);
  bool needs_gpu = tn_buffer_is_on_gpu(to.buffer) || tn_buffer_is_on_gpu(from.buffer);
  return tn_backend_copy(needs_gpu ? gpu->backend : NULL, start_of(to), start_of(from), bytes);
}

static tn_status copy_checked(side to, side from, size_t bytes, const tn_stream *stream) {
  TN_TRY(check(to, from, bytes, stream));
  if (!bytes) return NULL;
  tn_device *to_gpu = tn_buffer_gpu(to.buffer);
  tn_device *from_gpu = tn_buffer_gpu(from.buffer);
  tn_device *gpu = to_gpu ? to_gpu : from_gpu;
  TN_TRY(tn_backend_enter(tn_device_backend(gpu)));
  tn_status status = to_gpu && from_gpu && stream ? queue(gpu, to, from, bytes, stream->handle)
                                                  : copy_now(gpu, to, from, bytes, stream);
  tn_backend_leave(tn_device_backend(gpu));
  return status;
}

static tn_status copy(side to, side from, size_t bytes, const tn_stream *stream) {
  tn_status status = copy_checked(to, from, bytes, stream);
  return tn_api_result(tn_status_annotate(status, "cannot copy %zu bytes", bytes));
}

tn_status tn_buffer_copy(tn_buffer *to, size_t to_offset, tn_buffer *from, size_t from_offset,
                         size_t bytes, tn_stream *stream) {
  TN_REQUIRE(to);
  TN_REQUIRE(from);
  return copy((side){to, to_offset}, (side){from, from_offset}, bytes, stream);
}

tn_status tn_buffer_write(tn_buffer *buffer, size_t offset, const void *from, size_t bytes) {
  TN_REQUIRE(buffer);
  if (bytes) TN_REQUIRE(from);
  tn_buffer memory = {.place = TN_PLACE_HOST, .data = (char *)from, .size = bytes};
  return copy((side){buffer, offset}, (side){&memory, 0}, bytes, NULL);
}

tn_status tn_buffer_read(tn_buffer *buffer, size_t offset, void *to, size_t bytes) {
  TN_REQUIRE(buffer);
  if (bytes) TN_REQUIRE(to);
  tn_buffer memory = {.place = TN_PLACE_HOST, .data = to, .size = bytes};
  return copy((side){&memory, 0}, (side){buffer, offset}, bytes, NULL);
}

typedef struct {
  uint32_t value;
  size_t width, count;
} pattern;

static tn_status check_fill(side to, pattern p, const tn_stream *stream) {
  if (p.width != 1 && p.width != 2 && p.width != 4)
    return tn_error(TN_INVALID_ARGUMENT, "the width must be 1, 2 or 4");
  if ((uint64_t)p.value >> (8 * p.width))
    return tn_error(TN_INVALID_ARGUMENT, "%" PRIu32 " does not fit that width", p.value);
  if (p.count > SIZE_MAX / p.width) return tn_error(TN_INVALID_ARGUMENT, "the size overflows");
  TN_TRY(check_range(to, p.count * p.width, "destination", "fill"));
  if (p.count && (uintptr_t)start_of(to) % p.width)
    return tn_error(TN_INVALID_ARGUMENT, "%p is not aligned to that width", (void *)start_of(to));
  tn_device *gpu = tn_buffer_gpu(to.buffer);
  return gpu ? tn_stream_check(stream, gpu) : NULL;
}

static tn_status fill_on_gpu(tn_device *gpu, side to, pattern p, const tn_stream *stream) {
  const tn_device_ops *device = gpu->backend->device;
  void *handle = stream ? stream->handle : gpu->backend->stream;
  bool is_captured = device->stream_is_capturing(handle);
  tn_work work = {.holds = &(tn_hold){to.buffer, true}, .hold_count = 1};
  if (!is_captured) {
    tn_tracker_poll(&gpu->tracker);
    TN_TRY(tn_tracker_order(&gpu->tracker, handle, &work));
  }
  tn_buffer_note_write(to.buffer, 0);
  TN_TRY(device->fill(start_of(to), p.value, p.width, p.count, handle));
  if (!stream) return device->stream_wait(handle);
  return is_captured ? NULL : tn_tracker_add(&gpu->tracker, handle, &work);
}

static tn_status fill_on_host(tn_device *gpu, side to, pattern p, const tn_stream *stream) {
  if (gpu && stream) TN_TRY(gpu->backend->device->stream_wait(stream->handle));
  TN_TRY(tn_buffer_settle(to.buffer, true));
  tn_buffer_note_write(to.buffer, 0);
  void *data = start_of(to);
  if (p.width == 1) memset(data, (int)p.value, p.count);
  for (size_t i = 0; p.width == 2 && i < p.count; i++) ((uint16_t *)data)[i] = (uint16_t)p.value;
  for (size_t i = 0; p.width == 4 && i < p.count; i++) ((uint32_t *)data)[i] = p.value;
  return NULL;
}

static tn_status fill(side to, pattern p, const tn_stream *stream) {
  TN_TRY(check_fill(to, p, stream));
  if (!p.count) return NULL;
  tn_device *gpu = tn_buffer_gpu(to.buffer);
  TN_TRY(tn_backend_enter(tn_device_backend(gpu)));
  tn_status status = tn_buffer_is_on_gpu(to.buffer) ? fill_on_gpu(gpu, to, p, stream)
                                                    : fill_on_host(gpu, to, p, stream);
  tn_backend_leave(tn_device_backend(gpu));
  return status;
}

tn_status tn_buffer_fill(tn_buffer *buffer, size_t offset, uint32_t value, size_t width,
                         size_t count, tn_stream *stream) {
  TN_REQUIRE(buffer);
  tn_status status = fill((side){buffer, offset}, (pattern){value, width, count}, stream);
  return tn_api_result(tn_status_annotate(status, "cannot fill %zu x %zu bytes", count, width));
}
