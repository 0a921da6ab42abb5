// Device, pinned and virtual memory.
#include <string.h>

#include "state.h"

// Tenon does not call these. Tests do, to play another library.
tn_cu_result cuMemAddressReserve(void **out, size_t size, size_t alignment, void *wish,
                                 uint64_t flags);
tn_cu_result cuMemAddressFree(void *data, size_t size);
tn_cu_result cuMemCreate(uint64_t *out, size_t size, const void *properties, uint64_t flags);
tn_cu_result cuMemRelease(uint64_t handle);
tn_cu_result cuMemMap(void *data, size_t size, size_t offset, uint64_t handle, uint64_t flags);
tn_cu_result cuMemSetAccess(void *data, size_t size, const void *access, size_t count);
tn_cu_result cuMemUnmap(void *data, size_t size);

enum { BACKED = DEVICE_MEMORY | PINNED_MEMORY | MAPPING };

tn_cu_result cuMemGetInfo_v2(size_t *out_free, size_t *out_total) {
  TRY(need_context());
  *out_free = free_bytes();
  *out_total = (size_t)SETTING(MEMORY);
  return 0;
}

tn_cu_result cuMemAlloc_v2(tn_cu_pointer *out, size_t bytes) {
  return object_create(DEVICE_MEMORY, bytes, out);
}

tn_cu_result cuMemFree_v2(tn_cu_pointer data) { return object_destroy(DEVICE_MEMORY, data); }

tn_cu_result cuMemHostAlloc(void **out, size_t bytes, unsigned flags) {
  return object_create(PINNED_MEMORY, bytes, out);
}

tn_cu_result cuMemFreeHost(void *data) { return object_destroy(PINNED_MEMORY, data); }

tn_cu_result cuMemcpyAsync(tn_cu_pointer to, const void *from, size_t bytes, void *stream) {
  TRY(need_stream(stream));
  memmove(to, from, bytes);
  return 0;
}

static tn_cu_result fill(char *to, const void *value, size_t width, size_t count, void *stream) {
  TRY(need_stream(stream));
  for (size_t i = 0; i < count; i++) memcpy(to + i * width, value, width);
  return 0;
}

tn_cu_result cuMemsetD8Async(tn_cu_pointer to, uint8_t value, size_t count, void *stream) {
  return fill(to, &value, sizeof value, count, stream);
}

tn_cu_result cuMemsetD16Async(tn_cu_pointer to, uint16_t value, size_t count, void *stream) {
  return fill(to, &value, sizeof value, count, stream);
}

tn_cu_result cuMemsetD32Async(tn_cu_pointer to, uint32_t value, size_t count, void *stream) {
  return fill(to, &value, sizeof value, count, stream);
}

// As with the driver, the range of virtual memory is the one that was reserved.
tn_cu_result cuPointerGetAttributes(unsigned count, int *attributes, void **out,
                                    const void *pointer) {
  enum { ON_DEVICE = 2 };
  TRY(need_driver());
  object range = object_find(DEVICE_MEMORY | PINNED_MEMORY | RESERVATION, pointer);
  int type = range.kind == PINNED_MEMORY ? TN_CU_MEMORYTYPE_HOST : range.kind ? ON_DEVICE : 0;
  for (unsigned i = 0; i < count; i++) {
    switch (attributes[i]) {
      case TN_CU_POINTER_ATTRIBUTE_MEMORY_TYPE: *(int *)out[i] = type; break;
      case TN_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *(int *)out[i] = range.gpu; break;
      case TN_CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: memcpy(out[i], &range.data, 8); break;
      case TN_CU_POINTER_ATTRIBUTE_RANGE_SIZE: *(size_t *)out[i] = range.size; break;
      case TN_CU_POINTER_ATTRIBUTE_MAPPED:
        *(bool *)out[i] = object_find(BACKED, pointer).kind;
        break;
      default: complain("a pointer attribute that it does not know");
    }
  }
  return 0;
}

tn_cu_result cuMemGetAddressRange_v2(tn_cu_pointer *out_start, size_t *out_size, const void *data) {
  TRY(need_context());
  object backing = object_find(BACKED, data);
  *out_start = backing.data;
  *out_size = backing.size;
  return backing.kind ? 0 : NOT_FOUND;
}

tn_cu_result cuMemAddressReserve(void **out, size_t size, size_t alignment, void *wish,
                                 uint64_t flags) {
  return object_create(RESERVATION, size, out);
}

tn_cu_result cuMemAddressFree(void *data, size_t size) { return object_destroy(RESERVATION, data); }

tn_cu_result cuMemCreate(uint64_t *out, size_t size, const void *properties, uint64_t flags) {
  *out = size;
  return need_context();
}

tn_cu_result cuMemRelease(uint64_t handle) { return need_context(); }

tn_cu_result cuMemMap(void *data, size_t size, size_t offset, uint64_t handle, uint64_t flags) {
  TRY(object_use(RESERVATION, (char *)data + size - 1));
  return object_create(MAPPING, size, &data);
}

tn_cu_result cuMemSetAccess(void *data, size_t size, const void *access, size_t count) {
  return object_use(MAPPING, data);
}

tn_cu_result cuMemUnmap(void *data, size_t size) { return object_destroy(MAPPING, data); }
