// The values that pass between stages. An item is a dense tensor, on the device, the host or both,
// or else a sequence of such items. It is immutable once it has been filled.
#pragma once

#include "flow/blocks.h"
#include "flow/flow.h"

// Where a run's items live, and the queue on which they move.
typedef struct {
  tn_flow *flow;
  tn_blocks blocks;
  void *stream;
  tn_fault *fault;
  bool is_captured;   // The caller is capturing the stream, so nothing may allocate or wait.
  bool was_captured;  // A caller's graph uses the blocks, so they must stay.
} tn_store;

typedef struct tn_item {
  size_t refs;
  tn_tensor tensor;  // Its `data` is NULL until the host has the elements.
  void *device;      // Likewise.
  tn_block *block;   // Holds `device`, unless that is the caller's or the host's memory.
  TN_LIST(struct tn_item *) members;
} tn_item;

// Waits for the queued work, and reports a fault in it.
tn_status tn_store_wait(tn_store *store);
// A new block. If memory is short, frees the spare ones and tries again.
tn_status tn_store_allocate(tn_store *store, size_t bytes, tn_block **out_block);
// For a run under capture that has not been made before.
TN_FAILS tn_status tn_refuse_to_allocate(void);

// On the device: at `data`, which it borrows, or else in a new block.
tn_status tn_item_create(tn_store *store, tn_type type, const tn_shape *shape, void *data,
                         tn_item **out_item);
// Takes over the reference that `tensor` is, even on failure.
tn_status tn_item_of_tensor(tn_tensor tensor, tn_item **out_item);
// With every element equal to `value`.
tn_status tn_item_of_int(tn_type type, const tn_shape *shape, int64_t value, tn_item **out_item);
// An empty sequence.
tn_status tn_item_of_sequence(tn_item **out_item);
// Retains `member`.
tn_status tn_item_append(tn_item *sequence, tn_item *member);
tn_item *tn_item_retain(tn_item *item);
void tn_item_release(tn_store *store, tn_item *item);

// Sets `device`.
tn_status tn_item_send(tn_store *store, tn_item *item);
// Sets the tensor's `data`, which may wait for the device.
tn_status tn_item_fetch(tn_store *store, tn_item *item);
// The one element of an item. `role` names it in the refusal of any other number of them.
tn_status tn_item_int(tn_store *store, tn_item *item, const char *role, int64_t *out_value);
// Queues a copy into dense memory on the device.
tn_status tn_item_copy(tn_store *store, const tn_item *item, void *to);

// In slice.c. Both work on the device.

// The part from `start` on along an axis: `length` long or, if that is -1, without the axis.
tn_status tn_item_slice(tn_store *store, tn_item *item, int axis, int64_t start, int64_t length,
                        tn_item **out_part);

typedef struct {
  int axis;
  bool stacks;  // The axis is a new one.
  bool is_reversed;
} tn_joint;

// Joins the members of a sequence that is not empty.
tn_status tn_item_join(tn_store *store, const tn_item *sequence, tn_joint joint,
                       tn_item **out_whole);
