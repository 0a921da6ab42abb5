// Tunes a model in fp16 with the kernels of an older GPU, on the present one, which the public API
// has no reason to offer. Prints the milliseconds that it then takes at each shape.
//
//   bench_older ARCH MODEL SHAPE...
#include <stdio.h>
#include <stdlib.h>

#include "backends/cuda/cuda.h"
#include "base/file.h"
#include "flow/flow.h"
#include "formats/onnx.h"
#include "measure.h"
#include "passes/passes.h"
#include "plan/rehearsal.h"

static double time_plan(const tn_executable *executable, const tn_shape *shape) {
  tn_plan *plan;
  tn_rehearsal rehearsal;
  double seconds;
  check(tn_plan_create(executable, &(tn_feed){shape}, &plan));
  check(tn_plan_prepare(plan));
  check(tn_rehearsal_init(&rehearsal, plan));
  check(tn_rehearsal_time(&rehearsal, 0, executable->schedule->steps.count, 100, &seconds));
  tn_rehearsal_clear(&rehearsal);
  tn_plan_destroy(plan);
  return seconds;
}

static tn_graph *read_model(const char *path, tn_pool *pool) {
  tn_blob *bytes;
  tn_graph *graph;
  check(tn_file_read(path, &bytes));
  check(tn_onnx_import(tn_blob_span(bytes), &(tn_onnx_options){.path = path}, &graph));
  tn_blob_release(bytes);
  check(tn_graph_simplify(graph, pool));
  return graph;
}

int main(int argc, char **argv) {
  enum { MOST_SHAPES = 8 };
  if (argc < 4 || argc > 3 + MOST_SHAPES) return 2;
  tn_backend *backend;
  tn_flow *flow;
  tn_tuning *tuning;
  check(tn_cuda_open(0, (int)strtol(argv[1], NULL, 10), &backend));
  check(tn_backend_enter(backend));
  tn_graph *graph = read_model(argv[2], backend->pool);
  check(tn_flow_create(backend, graph, TN_PRECISION_FP16, SIZE_MAX, &flow));
  if (!flow->is_plain || graph->inputs.count != 1)
    check(tn_error(TN_UNSUPPORTED, "%s has several inputs, or several stages", argv[2]));
  size_t count = (size_t)argc - 3;
  tn_shape shapes[MOST_SHAPES] = {0};
  for (size_t i = 0; i < count; i++)
    for (char *at = argv[3 + i]; *at && shapes[i].rank < TN_MAX_RANK; at += *at != '\0')
      shapes[i].dims[shapes[i].rank++] = strtoll(at, &at, 10);
  check(tn_flow_tune(flow, &(tn_flow_profiles){shapes, count, .timed = true}, &tuning));
  tn_depot_reset(&flow->depot, tuning);
  for (size_t i = 0; i < count; i++)
    printf("%.4f\n", 1e3 * time_plan(flow->stages.items[0].segment, &shapes[i]));
  tn_flow_destroy(flow);
  tn_tuning_destroy(tuning);
  tn_graph_destroy(graph);
  tn_backend_leave(backend);
  backend->destroy(backend);
  return 0;
}
