// Runs a model's steps on the CPU in orders that a GPU's graph would allow, and holds each result
// against that of the listed order.
//
//   branches MODEL...
//
// A model has fixed shapes and float32 ports. Prints how many of its steps can overtake another.
#include <stdio.h>
#include <stdlib.h>

#include "backends/cpu/cpu.h"
#include "base/file.h"
#include "base/hash.h"
#include "flow/flow.h"
#include "formats/onnx.h"
#include "passes/passes.h"

enum { MOST_PORTS = 64, MOST_STEPS = 1024, ORDERS = 8 };

static void must(tn_status status) {
  if (!status) return;
  fprintf(stderr, "%s\n", tn_status_message(status));
  exit(1);
}

static tn_policy policy(const tn_backend *backend, tn_precision precision) {
  (void)backend, (void)precision;
  return (tn_policy){
      .abilities.float32_as = TN_FLOAT32, .float16_as = TN_FLOAT32, .overlaps_branches = true};
}

static bool is_ready(const tn_plan *plan, size_t step, const bool *has_run) {
  for (size_t back = 1; back <= TN_EARLIER_STEPS; back++)
    if (plan->steps[step].follows >> (back - 1) & 1 && !has_run[step - back]) return false;
  return !has_run[step];
}

// Order 0 is the list's own, order 1 is as far from it as can be, and the others are random.
static uint64_t urgency(int order, size_t step) {
  return order > 1 ? tn_hash_int((uint64_t)order, (int64_t)step) : order ? step : ~step;
}

static void run_in_order(const tn_plan *plan, const tn_addresses *addresses, int order) {
  size_t count = plan->executable->schedule->steps.count;
  bool has_run[MOST_STEPS] = {0};
  assert(count <= MOST_STEPS);
  memset(addresses->arena, 0xff, plan->arena_bytes);
  for (size_t done = 0; done < count; done++) {
    size_t next = count;
    for (size_t step = 0; step < count; step++)
      if (is_ready(plan, step, has_run) &&
          (next == count || urgency(order, step) > urgency(order, next)))
        next = step;
    tn_job job;
    tn_plan_job(plan, next, addresses, &job);
    must(plan->executable->backend->launch(&job, NULL));
    has_run[next] = true;
  }
}

static void *make_port(const tn_plan *plan, const tn_value *value) {
  int64_t count = tn_info_count(&plan->infos[value->id]);
  float *data;
  must(TN_ALLOC(data, (size_t)count));
  for (int64_t i = 0; i < count; i++) data[i] = (float)(tn_hash_int(value->id, i) % 9) / 2 - 2;
  return data;
}

static void compare_orders(const tn_plan *plan) {
  const tn_graph *graph = plan->executable->schedule->graph;
  void *inputs[MOST_PORTS] = {0}, *outputs[MOST_PORTS] = {0};
  tn_addresses addresses = {NULL, inputs, outputs, &(tn_fault){0}};
  must(TN_ALLOC(addresses.arena, plan->arena_bytes + 1));
  for (size_t i = 0; i < graph->inputs.count; i++)
    inputs[i] = make_port(plan, graph->inputs.items[i]);
  uint64_t listed = 0;
  for (int order = 0; order < ORDERS; order++) {
    uint64_t hash = 0;
    for (size_t i = 0; i < graph->outputs.count; i++)
      outputs[i] = make_port(plan, graph->outputs.items[i]);
    run_in_order(plan, &addresses, order);
    for (size_t i = 0; i < graph->outputs.count; i++) {
      int64_t count = tn_info_count(&plan->infos[graph->outputs.items[i]->id]);
      hash = tn_hash(hash, outputs[i], (size_t)count * sizeof(float));
      tn_free(outputs[i]);
    }
    if (!order) listed = hash;
    if (hash != listed) must(tn_error(TN_INTERNAL, "order %d gives another result", order));
  }
  for (size_t i = 0; i < graph->inputs.count; i++) tn_free(inputs[i]);
  tn_free(addresses.arena);
}

static size_t check_segment(const tn_executable *executable) {
  const tn_graph *graph = executable->schedule->graph;
  tn_shape shapes[MOST_PORTS];
  tn_plan *plan;
  assert(graph->inputs.count <= MOST_PORTS && graph->outputs.count <= MOST_PORTS);
  for (size_t i = 0; i < graph->inputs.count; i++)
    shapes[i] = tn_info_shape(&graph->inputs.items[i]->info);
  must(tn_plan_create(executable, &(tn_feed){shapes}, &plan));
  must(tn_plan_prepare(plan));
  compare_orders(plan);
  size_t overtaking = 0;
  for (size_t step = 0; step < executable->schedule->steps.count; step++)
    overtaking += plan->steps[step].awaits != TN_ALL_EARLIER;
  tn_plan_destroy(plan);
  return overtaking;
}

int main(int argc, char **argv) {
  tn_backend *backend;
  must(tn_cpu_open(1, &backend));
  backend->policy = policy;
  for (int i = 1; i < argc; i++) {
    tn_blob *bytes;
    tn_graph *graph;
    tn_flow *flow;
    must(tn_file_read(argv[i], &bytes));
    must(tn_onnx_import(tn_blob_span(bytes), &(tn_onnx_options){.path = argv[i]}, &graph));
    tn_blob_release(bytes);
    must(tn_graph_simplify(graph, backend->pool));
    must(tn_flow_create(backend, graph, TN_PRECISION_FP32, SIZE_MAX, &flow));
    printf("%zu\n", check_segment(flow->stages.items[0].segment));
    tn_flow_destroy(flow);
    tn_graph_destroy(graph);
  }
  backend->destroy(backend);
  return 0;
}
