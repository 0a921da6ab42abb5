#include "flow/item.h"

static const tn_device_ops *gpu_of(const tn_store *store) { return store->blocks.backend->device; }

tn_status tn_store_wait(tn_store *store) {
  if (gpu_of(store)) TN_TRY(gpu_of(store)->stream_wait(store->stream));
  return tn_flow_fault(store->flow, store->fault);
}

tn_status tn_refuse_to_allocate(void) {
  return tn_error(TN_INVALID_ARGUMENT,
                  "the stream is being captured, so nothing can be allocated; run once with these "
                  "shapes and bindings first");
}

tn_status tn_store_allocate(tn_store *store, size_t bytes, tn_block **out_block) {
  if (store->is_captured) return tn_refuse_to_allocate();
  tn_status status = tn_blocks_allocate(&store->blocks, bytes, out_block);
  if (tn_status_code(status) != TN_OUT_OF_MEMORY || store->was_captured) return status;
  tn_status_destroy(status);
  TN_TRY(tn_store_wait(store));
  tn_blocks_trim(&store->blocks, 0);
  return tn_blocks_allocate(&store->blocks, bytes, out_block);
}

// A spare block, or else a new one.
static tn_status take_block(tn_store *store, size_t bytes, tn_block **out_block) {
  *out_block = tn_blocks_take_spare(&store->blocks, bytes);
  return *out_block ? NULL : tn_store_allocate(store, bytes, out_block);
}

tn_status tn_item_of_tensor(tn_tensor tensor, tn_item **out_item) {
  tn_status status = TN_ALLOC(*out_item, 1);
  if (status)
    tn_tensor_release(&tensor);
  else
    **out_item = (tn_item){1, tensor};
  return status;
}

tn_status tn_item_of_sequence(tn_item **out_item) {
  return tn_item_of_tensor((tn_tensor){0}, out_item);
}

tn_status tn_item_of_int(tn_type type, const tn_shape *shape, int64_t value, tn_item **out_item) {
  tn_tensor tensor;
  *out_item = NULL;
  TN_TRY(tn_tensor_create(type, shape, &tensor));
  for (int64_t i = 0; i < tn_shape_count(shape); i++) tn_put_int(type, tensor.data, i, value);
  return tn_item_of_tensor(tensor, out_item);
}

tn_status tn_item_create(tn_store *store, tn_type type, const tn_shape *shape, void *data,
                         tn_item **out_item) {
  tn_tensor tensor = {type, *shape};
  tn_block *block = NULL;
  *out_item = NULL;
  TN_TRY(tn_shape_size(shape, type, &tensor.bytes));
  if (!data) TN_TRY(take_block(store, tensor.bytes, &block));
  tn_status status = tn_item_of_tensor(tensor, out_item);
  if (status) {
    tn_blocks_give_back(&store->blocks, block);
    return status;
  }
  (*out_item)->block = block;
  (*out_item)->device = block ? block->data : data;
  return NULL;
}

tn_status tn_item_append(tn_item *sequence, tn_item *member) {
  TN_TRY(TN_PUSH(sequence->members, member));
  tn_item_retain(member);
  return NULL;
}

tn_item *tn_item_retain(tn_item *item) {
  item->refs++;
  return item;
}

static void destroy(tn_store *store, tn_item *item) {
  tn_blocks_give_back(&store->blocks, item->block);
  tn_tensor_release(&item->tensor);
  tn_free(item->members.items);
  tn_free(item);
}

void tn_item_release(tn_store *store, tn_item *item) {
  if (!item || --item->refs) return;
  for (size_t i = 0; i < item->members.count; i++)
    if (!--item->members.items[i]->refs) destroy(store, item->members.items[i]);
  destroy(store, item);
}

// The driver has read ordinary host memory by the time that it returns, so that may then be freed.
tn_status tn_item_copy(tn_store *store, const tn_item *item, void *to) {
  const void *from = item->device ? item->device : item->tensor.data;
  if (!item->tensor.bytes) return NULL;
  assert(from);
  if (gpu_of(store)) return gpu_of(store)->copy(to, from, item->tensor.bytes, store->stream);
  memcpy(to, from, item->tensor.bytes);
  return NULL;
}

tn_status tn_item_send(tn_store *store, tn_item *item) {
  if (item->device) return NULL;
  if (!gpu_of(store)) {
    item->device = item->tensor.data;
    return NULL;
  }
  if (!item->block) TN_TRY(take_block(store, item->tensor.bytes, &item->block));
  TN_TRY(tn_item_copy(store, item, item->block->data));
  item->device = item->block->data;
  return NULL;
}

tn_status tn_item_fetch(tn_store *store, tn_item *item) {
  if (!item->tensor.data && !gpu_of(store)) item->tensor.data = item->device;
  if (item->tensor.data) return NULL;
  tn_tensor fetched;
  TN_TRY(tn_tensor_create(item->tensor.type, &item->tensor.shape, &fetched));
  item->tensor = fetched;
  TN_TRY(tn_item_copy(store, item, fetched.data));
  return tn_store_wait(store);
}

tn_status tn_item_int(tn_store *store, tn_item *item, const char *role, int64_t *out_value) {
  *out_value = 0;
  if (tn_shape_count(&item->tensor.shape) != 1)
    return tn_error(TN_INVALID_ARGUMENT, "its %s has the shape %s, but must be one element", role,
                    tn_shape_phrase(&item->tensor.shape).text);
  TN_TRY(tn_item_fetch(store, item));
  *out_value = tn_get_int(item->tensor.type, item->tensor.data, 0);
  return NULL;
}
