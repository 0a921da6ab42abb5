// Holds every choice of every tactic, at every step of a model, against the portable kernel.
//
//   differential DEVICE PRECISION (MODEL SHAPES)...
//
// DEVICE is cpu, cuda, cuda/75 (run the kernels of sm_75 on this GPU), or sm_87 (only compile
// them). SHAPES is one shape for each input, as in 1x3x9x9,4. The last line names the variants that
// ran.
#include <stdio.h>
#include <stdlib.h>

#include "backends/cpu/cpu.h"
#include "backends/cuda/cuda.h"
#include "base/file.h"
#include "flow/flow.h"
#include "formats/onnx.h"
#include "passes/passes.h"
#include "plan/trial.h"

enum { MOST_INPUTS = 64 };

typedef struct {
  tn_backend *backend;
  tn_precision precision;
  bool only_compiles;
  tn_map variants;  // Their names.
  size_t checked, failed;
} harness;

typedef struct {
  const char *path;
  tn_graph *graph;
  tn_flow *flow;
  const tn_executable *executable;
  tn_plan *plan;
  tn_tuning *kernels;
} model;

static void must(tn_status status) {
  if (!status) return;
  fprintf(stderr, "%s\n", tn_status_message(status));
  exit(1);
}

// For the worst element. One term that is left out of a sum of 5,000 is three times the larger.
static double tolerance(const harness *h, const tn_node *node) {
  tn_type type = tn_node_output(node)->info.type;
  if (type == TN_BFLOAT16) return 1e-2;
  return type == TN_FLOAT16 || (h->backend->device && h->precision != TN_PRECISION_FP32) ? 4e-3
                                                                                         : 2e-5;
}

static void parse_shapes(char *text, tn_shape *shapes) {
  for (tn_shape *shape = shapes; *text && shape < shapes + MOST_INPUTS; text += *text != '\0') {
    if (*text != ',') shape->dims[shape->rank++] = strtoll(text, &text, 10);
    shape += *text == ',';
  }
}

static void open_model(const harness *h, model *m, char *shape_text) {
  tn_blob *bytes;
  tn_shape shapes[MOST_INPUTS] = {0};
  parse_shapes(shape_text, shapes);
  must(tn_file_read(m->path, &bytes));
  must(tn_onnx_import(tn_blob_span(bytes), &(tn_onnx_options){.path = m->path}, &m->graph));
  tn_blob_release(bytes);
  must(tn_graph_simplify(m->graph, h->backend->pool));
  must(tn_flow_create(h->backend, m->graph, h->precision, SIZE_MAX, &m->flow));
  if (!m->flow->is_plain) must(tn_error(TN_UNSUPPORTED, "%s has several stages", m->path));
  m->executable = m->flow->stages.items[0].segment;
  must(tn_plan_create(m->executable, &(tn_feed){shapes}, &m->plan));
  must(tn_tuning_create(h->backend->target, "", &m->kernels));
}

static void propose(const model *m, size_t step, tn_choices *choices) {
  tn_call call;
  tn_plan_call(m->plan, step, NULL, &call);
  must(tn_executable_propose(m->executable, step, &call, false, choices));
}

static void compile_choices(harness *h, model *m, tn_choices *choices) {
  tn_order_book book = {0};
  for (size_t step = 0; step < m->executable->schedule->steps.count; step++) {
    propose(m, step, choices);
    for (size_t i = 0; i < choices->list.count; i++) {
      const tn_choice *choice = &choices->list.items[i];
      tn_phrase name = {""};
      tn_phrase_add(&name, "%s/%d/%d", choice->tactic->name, choice->variant,
                    choice->tactic->variant_count);
      must(tn_map_set(&h->variants, name.text, strlen(name.text), h));
      must(tn_order_kernel(&book, m->executable, step,
                           tn_executable_kernel(m->executable, step, choice)));
    }
  }
  if (h->backend->device)
    must(tn_compile_orders(&book, &m->flow->depot, &(tn_progress){0}, m->kernels));
  tn_order_book_clear(&book);
  tn_depot_reset(&m->flow->depot, m->kernels);
}

static void check_step(harness *h, const model *m, size_t step, tn_choices *choices) {
  const tn_node *node = m->executable->schedule->steps.items[step];
  tn_trial *trial;
  propose(m, step, choices);
  must(tn_trial_create(m->plan, step, INT64_MAX, &trial));
  // The CPU's last choice is the reference itself, which is by far the slowest.
  size_t count = choices->list.count - (!h->backend->device && choices->list.count > 1);
  for (size_t i = 0; i < count; i++) {
    tn_phrase choice = tn_choice_phrase(&choices->list.items[i]);
    tn_verdict verdict;
    tn_status status = tn_trial_check(trial, &choices->list.items[i], &verdict);
    must(tn_status_annotate(status, "%s: %s by %s", m->path, tn_node_phrase(node).text,
                            choice.text));
    h->checked++;
    if (!verdict.wrote_outside && verdict.worst <= tolerance(h, node)) continue;
    h->failed++;
    printf("%s: %s by %s: worst error %.3g, overall %.3g%s\n", m->path, tn_node_phrase(node).text,
           choice.text, verdict.worst, verdict.overall,
           verdict.wrote_outside ? ", and it wrote outside" : "");
  }
  tn_trial_destroy(trial);
}

static void check_model(harness *h, const char *path, char *shapes) {
  model m = {path};
  tn_choices choices = {0};
  open_model(h, &m, shapes);
  compile_choices(h, &m, &choices);
  for (size_t step = 0; step < m.executable->schedule->steps.count && !h->only_compiles; step++)
    check_step(h, &m, step, &choices);
  tn_free(choices.list.items);
  tn_plan_destroy(m.plan);
  tn_flow_destroy(m.flow);
  tn_tuning_destroy(m.kernels);
  tn_graph_destroy(m.graph);
}

static tn_status open_device(harness *h, const char *name) {
  if (strcmp(name, "cpu") == 0) return tn_cpu_open(0, &h->backend);
  h->only_compiles = strncmp(name, "cuda", 4) != 0;
  if (h->only_compiles) return tn_cuda_open_target(name, &h->backend);
  TN_TRY(tn_cuda_open(0, name[4] ? (int)strtol(name + 5, NULL, 10) : 0, &h->backend));
  return tn_backend_enter(h->backend);
}

int main(int argc, char **argv) {
  if (argc < 5 || argc % 2 == 0) return 2;
  harness h = {.precision = strcmp(argv[2], "fp16") == 0   ? TN_PRECISION_FP16
                            : strcmp(argv[2], "fp32") == 0 ? TN_PRECISION_FP32
                                                           : TN_PRECISION_TF32};
  must(open_device(&h, argv[1]));
  for (int i = 3; i < argc; i += 2) check_model(&h, argv[i], argv[i + 1]);
  printf("%zu of %zu choices failed\n", h.failed, h.checked);
  for (size_t i = 0; i < h.variants.entries.count; i++)
    printf("%s ", h.variants.entries.items[i].key);
  printf("\n");
  tn_map_clear(&h.variants);
  if (!h.only_compiles) tn_backend_leave(h.backend);
  h.backend->destroy(h.backend);
  return h.failed != 0;
}
