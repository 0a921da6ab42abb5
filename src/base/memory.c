#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/system.h"

// An overcommitting kernel could grant more, and then kill the process when it is touched.
static bool could_fit(size_t bytes) {
  return bytes < (size_t)1 << 30 || bytes < tn_system_memory();
}

void *tn_calloc(size_t count, size_t size) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes) || !could_fit(bytes)) return NULL;
  return calloc(1, bytes ? bytes : 1);
}

void *tn_aligned_alloc(size_t alignment, size_t bytes) {
  void *memory = could_fit(bytes) ? tn_system_allocate(alignment, bytes ? bytes : 1) : NULL;
  if (memory) tn_system_prefer_huge_pages(memory, bytes);
  return memory;
}

void tn_aligned_free(void *memory) { tn_system_free(memory); }

void tn_free(void *memory) { free(memory); }

tn_status tn_out_of_memory(size_t count, size_t size) {
  return tn_error(TN_OUT_OF_MEMORY,
                  "cannot allocate %.0f bytes of host memory (the machine has %zu)",
                  (double)count * (double)size, tn_system_memory());
}

bool tn_list_reserve(void *items, size_t *capacity, size_t count, size_t size) {
  if (count <= *capacity) return true;
  size_t grown = *capacity * 2 > count ? *capacity * 2 : count;
  void *old, *bigger = tn_calloc(grown, size);
  if (!bigger) return false;
  memcpy(&old, items, sizeof old);
  if (old) memcpy(bigger, old, *capacity * size);
  tn_free(old);
  memcpy(items, &bigger, sizeof bigger);
  *capacity = grown;
  return true;
}

struct tn_region_block {
  struct tn_region_block *next;
  max_align_t data[];
};

void *tn_region_calloc(tn_region *region, size_t count, size_t size) {
  enum { FIRST_BYTES = 512, MOST_BYTES = 16384, ALIGNMENT = _Alignof(max_align_t) };
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4) return NULL;
  bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  if (!region->blocks || bytes > region->capacity - region->used) {
    // Small at first, since a graph with many branches has several regions for each.
    size_t capacity = (size_t)tn_max(
        (int64_t)bytes, 2 * tn_clamp((int64_t)region->capacity, FIRST_BYTES / 2, MOST_BYTES / 2));
#ifdef __SANITIZE_ADDRESS__
    capacity = bytes;  // A block each, so that the sanitizer sees every boundary.
#endif
    struct tn_region_block *block = tn_calloc(1, sizeof *block + capacity);
    if (!block) return NULL;
    block->next = region->blocks;
    *region = (tn_region){.blocks = block, .capacity = capacity};
  }
  void *memory = (char *)region->blocks->data + region->used;
  region->used += bytes;
  return memory;
}

void tn_region_clear(tn_region *region) {
  for (struct tn_region_block *block = region->blocks, *next; block; block = next) {
    next = block->next;
    tn_free(block);
  }
  *region = (tn_region){0};
}

tn_status tn_region_copy_text(tn_region *region, const void *text, size_t size,
                              const char **out_copy) {
  char *copy;
  TN_TRY(TN_REGION_ALLOC(region, copy, size + 1));
  if (size) memcpy(copy, text, size);
  *out_copy = copy;
  return NULL;
}

tn_status tn_blob_create(size_t size, tn_blob **out_blob) {
  size_t extra = sizeof(tn_blob) + TN_BLOB_ALIGNMENT;
  tn_blob *blob = *out_blob = size > SIZE_MAX - extra ? NULL : tn_calloc(1, size + extra);
  if (!blob) return tn_out_of_memory(size, 1);
  uint8_t *start = (uint8_t *)(blob + 1);
  atomic_init(&blob->refs, 1);
  blob->data = start + -(uintptr_t)start % TN_BLOB_ALIGNMENT;
  blob->size = size;
  tn_system_prefer_huge_pages(blob->data, size);
  return NULL;
}

tn_status tn_blob_copy(tn_span bytes, tn_blob **out_blob) {
  TN_TRY(tn_blob_create(bytes.size, out_blob));
  if (bytes.size) memcpy((*out_blob)->data, bytes.data, bytes.size);
  return NULL;
}

tn_blob *tn_blob_retain(tn_blob *blob) {
  if (blob) tn_refs_retain(&blob->refs);
  return blob;
}

void tn_blob_release(tn_blob *blob) {
  if (blob && tn_refs_release(&blob->refs)) tn_free(blob);
}
