// Host allocation: plain, in regions that are freed at once, and in shared blobs.
#pragma once

#include <stdatomic.h>

#include "base/status.h"

// Zeroed memory, or NULL if it cannot be had.
void *tn_calloc(size_t count, size_t size);
void tn_free(void *memory);
// Not zeroed. `alignment` is a power of two.
void *tn_aligned_alloc(size_t alignment, size_t bytes);
void tn_aligned_free(void *memory);

TN_FAILS tn_status tn_out_of_memory(size_t count, size_t size);

// Points `pointer` at `count` zeroed elements, and gives a status.
#define TN_ALLOC(pointer, count)                                       \
  (((pointer) = tn_calloc(count, sizeof *(pointer))) ? (tn_status)NULL \
                                                     : tn_out_of_memory(count, sizeof *(pointer)))

// A growing array of `type`. Zero is empty; tn_free(list.items) ends it.
#define TN_LIST(type)       \
  struct {                  \
    type *items;            \
    size_t count, capacity; \
  }

// Appends an item, and gives a status.
#define TN_PUSH(list, ...)                                                                  \
  (tn_list_reserve(&(list).items, &(list).capacity, (list).count + 1, sizeof *(list).items) \
       ? ((list).items[(list).count++] = (__VA_ARGS__), (tn_status)NULL)                    \
       : tn_out_of_memory((list).count + 1, sizeof *(list).items))

// `items` is the address of the array's pointer.
bool tn_list_reserve(void *items, size_t *capacity, size_t count, size_t size);

// Many small allocations with one lifetime. Zero is empty.
typedef struct {
  struct tn_region_block *blocks;
  size_t used, capacity;  // Of the first block.
} tn_region;

void *tn_region_calloc(tn_region *region, size_t count, size_t size);
void tn_region_clear(tn_region *region);
// A copy with a NUL after it.
tn_status tn_region_copy_text(tn_region *region, const void *text, size_t size,
                              const char **out_copy);

#define TN_REGION_ALLOC(region, pointer, count)                     \
  (((pointer) = tn_region_calloc(region, count, sizeof *(pointer))) \
       ? (tn_status)NULL                                            \
       : tn_out_of_memory(count, sizeof *(pointer)))

// Reference counts start at 1.
typedef atomic_size_t tn_refs;
static inline void tn_refs_retain(tn_refs *refs) { atomic_fetch_add(refs, 1); }
// True for the last reference.
static inline bool tn_refs_release(tn_refs *refs) { return atomic_fetch_sub(refs, 1) == 1; }

enum { TN_BLOB_ALIGNMENT = 64 };

// Shared bytes, zeroed and aligned, with at least one zero byte after them.
typedef struct {
  tn_refs refs;
  uint8_t *data;
  size_t size;
} tn_blob;

tn_status tn_blob_create(size_t size, tn_blob **out_blob);
tn_status tn_blob_copy(tn_span bytes, tn_blob **out_blob);
tn_blob *tn_blob_retain(tn_blob *blob);
void tn_blob_release(tn_blob *blob);
static inline tn_span tn_blob_span(const tn_blob *blob) {
  return (tn_span){blob->data, blob->size};
}
