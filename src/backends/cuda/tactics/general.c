// The general kernel: a step's portable kernel and program, with a thread for each element. It is
// valid for any extents, layout and type, so it is the last resort of every step.
#include "backends/cuda/tactics/epilogue.h"

static int kernel_rank(const tn_node *node) {
  int rank = (int)tn_max(TN_IMAGE_RANK, tn_node_output(node)->info.rank);
  for (int i = 0; i < node->input_count; i++)
    if (tn_node_reads(node, i)) rank = (int)tn_max(rank, node->inputs[i].value->info.rank);
  return rank;
}

static bool needs_double(const tn_node *node) {
  for (int i = 0; i < tn_node_own_inputs(node); i++)
    if (tn_node_reads(node, i) && tn_node_input(node, i)->info.type == TN_FLOAT64) return true;
  return tn_node_output(node)->info.type == TN_FLOAT64 ||
         !tn_program_uses_only(node->program, ~(1u << TN_FLOAT64));
}

static size_t param_words(const tn_op *op) { return (op->params_size + 7) / 8; }

// Inputs that only the shape rule reads get no view, or the highest ranks would not fit a launch.
static int slot_of(const tn_node *node, int index) {
  int slot = 1;
  for (int i = 0; i < index; i++) slot += tn_node_reads(node, i);
  return slot;
}

static void add_view(tn_text *source, const tn_site *site, const char *name, int slot,
                     const tn_value *value, int rank) {
  tn_text_add(source, "  %s = typed(p.views[%d], %d, %d);\n", name, slot,
              tn_site_format(site, value)->type, rank);
}

static void add_operator(tn_text *source, const tn_site *site) {
  const tn_node *node = site->node;
  tn_text_add(source,
              "  tn_kernel_args args = {};\n  args.out = out;\n  args.reporter = reporter;\n");
  tn_text_add(source, "  args.input_count = %d;\n", tn_node_own_inputs(node));
  for (int i = 0; i < tn_node_own_inputs(node); i++) {
    tn_phrase name = {""};
    tn_phrase_add(&name, "args.in[%d]", i);
    if (tn_node_reads(node, i))
      add_view(source, site, name.text, slot_of(node, i), tn_node_input(node, i),
               tn_node_input(node, i)->info.rank);
  }
  tn_type type = tn_node_output(node)->info.type;
  if (tn_register_for(type) == TN_AS_FLOAT) type = TN_FLOAT32;
  if (node->program)
    tn_text_add(source, "  u64 cell = 0;\n  redirect(args.out, &cell, %d);\n", type);
  tn_text_add(source, "  %s(&args, p.params, &at);\n", node->op->portable.name);
  if (node->program)
    tn_text_add(source, "  const auto result = get<%s>(%d, &cell, 0);\n", tn_register_name(type),
                type);
}

static void add_program(tn_text *source, const tn_site *site) {
  const tn_node *node = site->node;
  for (int i = 0; i < node->operand_count; i++) {
    const tn_value *operand = tn_node_operand(node, i);
    add_view(source, site, "view", slot_of(node, tn_node_own_inputs(node) + i), operand,
             tn_node_output(node)->info.rank);
    tn_text_add(source,
                "  const auto x%d = get<%s>(view.type, view.data, tn_offset(&view, &at));\n", i,
                tn_register_name(operand->info.type));
  }
  tn_source_program(source, node->program);
  tn_text_add(source, "  put(out.type, out.data, tn_offset(&out, &at), value);\n");
}

static void write_source(const tn_site *site, int variant, tn_text *source) {
  (void)variant;
  const tn_node *node = site->node;
  const tn_value *output = tn_node_output(node);
  const int *order = tn_site_format(site, output)->order;
  tn_source_begin(source, kernel_rank(node), (int)tn_max(tn_node_own_inputs(node), 3),
                  needs_double(node));
  tn_source_define(source, "VIEWS", slot_of(node, node->input_count));
  tn_source_define(source, "PARAM_WORDS", (int64_t)param_words(node->op));
  tn_source_include(source, "general.cuh");
  if (node->op->portable.run) tn_text_add(source, "#include \"%s\"\n", node->op->portable.header);

  tn_text_add(
      source,
      "DEVICE void compute(const General &p, int64_t n) {\n"
      "  const tn_reporter reporter = p.reporter;\n  tn_view out, view;\n  tn_index at = {};\n");
  for (int i = output->info.rank - 1; i > 0; i--)
    tn_text_add(source, "  at.axis[%d] = unravel(p, %d, n);\n", order[i], order[i]);
  if (output->info.rank) tn_text_add(source, "  at.axis[%d] = n;\n", order[0]);
  add_view(source, site, "out", 0, output, output->info.rank);
  if (node->op->portable.run) add_operator(source, site);
  if (node->program) add_program(source, site);
  tn_text_add(source, "}\n");
}

static char *put(char *at, const void *data, size_t bytes) {
  if (bytes) memcpy(at, data, bytes);
  return at + bytes;
}

// As a tn_view is laid out when TN_KERNEL_RANK is `rank`.
static char *put_view(char *at, const tn_view *view, size_t rank) {
  at = put(at, view, offsetof(tn_view, dims) + rank * sizeof(int64_t));
  return put(at, view->strides, rank * sizeof(int64_t));
}

// Fills the struct General of general.cuh.
static tn_status configure(const tn_job *job, tn_launches *launches) {
  const tn_call *call = &job->call;
  tn_shape work = tn_call_work(call);
  int64_t count = tn_shape_count(&work);
  if (!count) return NULL;
  tn_launch *launch = tn_launches_add(launches, "general", tn_strided_grid(count), TN_SMALL_BLOCK);
  launch->prefers_cache = true;
  size_t rank = (size_t)kernel_rank(job->site.node);
  char *at = put(launch->params, &count, sizeof count);
  at = put(at, work.dims, rank * sizeof(int64_t));
  at = put(at, &call->args.reporter, sizeof(tn_reporter));
  put(at, call->params, call->op->params_size);
  at = put_view(at + 8 * (param_words(call->op) + 1), &call->args.out, rank);
  for (int i = 0; i < call->args.input_count; i++)
    if (tn_node_reads(job->site.node, i)) at = put_view(at, &call->args.in[i], rank);
  for (int i = 0; i < call->operand_count; i++) at = put_view(at, &call->operands[i], rank);
  for (size_t axis = 0; axis < rank; axis++) {
    bool is_used = count <= INT32_MAX && axis < (size_t)work.rank;
    tn_divisor divisor = tn_divisor_of(is_used ? work.dims[axis] : 1);
    at = put(at, &divisor, sizeof divisor);
  }
  assert(at <= launch->params + sizeof launch->params);
  return NULL;
}

const tn_cuda_tactic tn_cuda_general = {
    {.name = "general", .variant_count = 1, .fit = tn_fits_all, .seconds = INFINITY},
    write_source,
    configure,
};
