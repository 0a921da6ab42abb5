// Each step of a model in its chain, beside the least time that an H100 could take for it.
//
//   bench_profile [-v] [--tf32] DEVICE MODEL SHAPE...
//
// DEVICE is cuda, or cuda/80 to run the kernels of sm_80. The model is tuned in fp16 or tf32 for
// the shapes, such as 8x3x224x224, each of which all its inputs get. A step's time is what it adds
// to those before it.
#include <stdio.h>
#include <stdlib.h>

#include "backends/cuda/cuda.h"
#include "base/file.h"
#include "flow/flow.h"
#include "formats/onnx.h"
#include "measure.h"
#include "ops/nn/fused_attention.h"
#include "passes/passes.h"
#include "plan/product.h"
#include "plan/rehearsal.h"

// The tensor cores' and the memory's measured rates, the cache, and the shortest launch.
static const double FLOPS = 798e12, BANDWIDTH = 3e12, CACHE_BYTES = 25e6, LAUNCH = 0.75e-6;

static void print_log(void *user, tn_severity severity, const char *message) {
  (void)user, (void)severity;
  fprintf(stderr, "%s\n", message);
}

static double bytes_of(const tn_view *view) {
  double bytes = (double)tn_type_size((tn_type)view->type);
  for (int axis = 0; axis < view->rank; axis++)
    if (view->strides[axis]) bytes *= (double)view->dims[axis];
  return bytes;
}

static double operations(tn_job *job) {
  tn_product p;
  if (job->call.op == &tn_op_fused_attention) {
    const tn_attention_params *a = job->call.params;
    return 2 * (double)tn_view_count(&job->call.args.out) / (double)a->value_depth *
           (double)(tn_attention_keys(&job->call.args, a) * (a->depth + a->value_depth));
  }
  if (!tn_product_of_site(&job->site, &p) || !tn_product_measure(&job->call, &p)) return 0;
  return 2 * (double)(p.pixels * p.groups * p.outputs) *
         (double)(p.channels * tn_product_taps(&p) + p.shortcut_channels);
}

// Weights always come from memory, and activations if together they are too large for the cache.
static double floor_of(tn_job *job) {
  const tn_node *node = job->site.node;
  double weights = 0, activations = bytes_of(&job->call.args.out);
  for (int i = 0; i < node->input_count; i++) {
    if (!tn_node_reads(node, i)) continue;
    const tn_view *view = tn_call_input(&job->call, i);
    if (node->inputs[i].value->info.constant)
      weights += 2 * bytes_of(view) / (double)tn_type_size((tn_type)view->type);
    else
      activations += bytes_of(view);
  }
  double traffic = weights + (activations > CACHE_BYTES ? activations : 0);
  return fmax(fmax(operations(job) / FLOPS, traffic / BANDWIDTH), LAUNCH);
}

static void print_step(tn_job *job, double seconds) {
  const tn_node *node = job->site.node;
  tn_shape from = tn_view_shape(tn_call_input(&job->call, 0));
  tn_shape to = tn_view_shape(&job->call.args.out);
  printf("%4zu %8.1f %7.1f  %-12s %-17s %-17s %s  '%s'\n", job->position, 1e6 * seconds,
         1e6 * floor_of(job), node->op->name, tn_shape_phrase(&from).text,
         tn_shape_phrase(&to).text, tn_choice_phrase(&job->choice).text, tn_node_label(node));
}

static void profile(const char *path, const tn_executable *executable, const tn_shape *shape) {
  tn_plan *plan;
  tn_rehearsal rehearsal;
  check(tn_plan_create(executable, &(tn_feed){shape}, &plan));
  check(tn_plan_prepare(plan));
  check(tn_rehearsal_init(&rehearsal, plan));
  size_t steps = executable->schedule->steps.count;
  double whole, before = 0, floors = 0;
  check(tn_rehearsal_time(&rehearsal, 0, steps, 100, &whole));
  printf("step       us   floor\n");
  for (size_t step = 0; step < steps; step++) {
    double seconds;
    tn_job job;
    check(tn_rehearsal_time(&rehearsal, 0, step + 1, before < 500e-6 ? 15 : 3, &seconds));
    tn_plan_job(plan, step, NULL, &job);
    print_step(&job, seconds - before);
    before = seconds;
    floors += floor_of(&job);
  }
  printf("%s %s: %zu steps in %.1f us, over a floor of %.1f\n\n", path, tn_shape_phrase(shape).text,
         steps, 1e6 * whole, 1e6 * floors);
  tn_rehearsal_clear(&rehearsal);
  tn_plan_destroy(plan);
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
  enum { MOST_SHAPES = 8, MOST_INPUTS = 4 };
  tn_precision precision = TN_PRECISION_FP16;
  for (; argc > 1 && argv[1][0] == '-'; argc--, argv++) {
    if (strcmp(argv[1], "-v") == 0)
      tn_log_set(print_log, NULL, TN_LOG_VERBOSE);
    else if (strcmp(argv[1], "--tf32") == 0)
      precision = TN_PRECISION_TF32;
    else
      return 2;
  }
  if (argc < 4 || argc > 3 + MOST_SHAPES || strncmp(argv[1], "cuda", 4) != 0) return 2;
  tn_backend *backend;
  tn_flow *flow;
  tn_tuning *tuning;
  check(tn_cuda_open(0, argv[1][4] ? (int)strtol(argv[1] + 5, NULL, 10) : 0, &backend));
  check(tn_backend_enter(backend));
  tn_graph *graph = read_model(argv[2], backend->pool);
  check(tn_flow_create(backend, graph, precision, SIZE_MAX, &flow));
  size_t count = (size_t)argc - 3, inputs = graph->inputs.count;
  if (!flow->is_plain || inputs > MOST_INPUTS)
    check(tn_error(TN_UNSUPPORTED, "%s has too many inputs, or several stages", argv[2]));
  tn_shape shapes[MOST_SHAPES * MOST_INPUTS] = {0};
  for (size_t i = 0; i < count * inputs; i++)
    for (char *at = argv[3 + i / inputs]; *at && shapes[i].rank < TN_MAX_RANK; at += *at != '\0')
      shapes[i].dims[shapes[i].rank++] = strtoll(at, &at, 10);
  check(tn_flow_tune(flow, &(tn_flow_profiles){shapes, count, .timed = true}, &tuning));
  tn_depot_reset(&flow->depot, tuning);
  for (size_t i = 0; i < count; i++)
    profile(argv[2], flow->stages.items[0].segment, &shapes[i * inputs]);
  tn_flow_destroy(flow);
  tn_tuning_destroy(tuning);
  tn_graph_destroy(graph);
  tn_backend_leave(backend);
  backend->destroy(backend);
  return 0;
}
