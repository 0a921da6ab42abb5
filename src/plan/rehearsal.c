#include "plan/rehearsal.h"

#include "plan/noise.h"
#include "plan/stopwatch.h"

static const tn_backend *backend_of(const tn_rehearsal *rehearsal) {
  return rehearsal->plan->executable->backend;
}

// Never zeros, on which a GPU draws less power and so runs faster.
static tn_status add_block(tn_rehearsal *rehearsal, tn_type type, size_t bytes, void **out_data) {
  enum { PATTERN_BYTES = 1 << 22 };
  const tn_backend *backend = backend_of(rehearsal);
  bytes = tn_aligned_size(bytes + 1);
  TN_TRY(TN_PUSH(rehearsal->blocks, NULL));
  TN_TRY(tn_backend_allocate(backend, TN_PLACE_DEVICE, bytes, out_data));
  char *data = rehearsal->blocks.items[rehearsal->blocks.count - 1] = *out_data, *pattern;
  size_t filled = bytes < PATTERN_BYTES ? bytes : PATTERN_BYTES;
  TN_TRY(TN_ALLOC(pattern, filled));
  tn_fill_randomly(pattern, filled, type, 1, true);
  tn_status status = tn_backend_copy(backend, data, pattern, filled);
  for (; filled < bytes && !status; filled *= 2)
    status = tn_backend_copy(backend, data + filled, data,
                             bytes - filled < filled ? bytes - filled : filled);
  tn_free(pattern);
  return status;
}

static tn_status add_ports(tn_rehearsal *rehearsal, tn_value *const *values, size_t count,
                           void ***out_ports) {
  TN_TRY(TN_ALLOC(*out_ports, count));
  for (size_t i = 0; i < count; i++) {
    const tn_info *info = &rehearsal->plan->infos[values[i]->id];
    TN_TRY(add_block(rehearsal, info->type, (size_t)tn_info_count(info) * tn_type_size(info->type),
                     &(*out_ports)[i]));
  }
  return NULL;
}

tn_status tn_rehearsal_init(tn_rehearsal *rehearsal, const tn_plan *plan) {
  const tn_graph *graph = plan->executable->schedule->graph;
  void *arena, *fault;
  *rehearsal = (tn_rehearsal){plan};
  // Random halves are finite as floats too.
  TN_TRY(add_block(rehearsal, TN_FLOAT16, plan->arena_bytes, &arena));
  TN_TRY(add_block(rehearsal, TN_INT32, sizeof(tn_fault), &fault));
  tn_addresses *addresses = &rehearsal->addresses;
  *addresses = (tn_addresses){arena, .fault = fault};
  TN_TRY(add_ports(rehearsal, graph->inputs.items, graph->inputs.count, &addresses->inputs));
  return add_ports(rehearsal, graph->outputs.items, graph->outputs.count, &addresses->outputs);
}

void tn_rehearsal_clear(tn_rehearsal *rehearsal) {
  for (size_t i = 0; i < rehearsal->blocks.count; i++)
    tn_backend_release(backend_of(rehearsal), TN_PLACE_DEVICE, rehearsal->blocks.items[i]);
  tn_free(rehearsal->blocks.items);
  tn_free(rehearsal->addresses.inputs);
  tn_free(rehearsal->addresses.outputs);
  *rehearsal = (tn_rehearsal){0};
}

tn_status tn_rehearsal_time(const tn_rehearsal *rehearsal, size_t first, size_t end, int runs,
                            double *out_seconds) {
  const tn_device_ops *device = backend_of(rehearsal)->device;
  void *graph;
  TN_TRY(device->graph_create(&graph));
  tn_status status =
      tn_plan_add_to_graph(rehearsal->plan, first, end, &rehearsal->addresses, graph);
  if (!status) status = tn_time_graph(backend_of(rehearsal), graph, runs, out_seconds);
  device->graph_destroy(graph);
  return status;
}
