#include "ops/emit.h"
#include "ops/infer.h"
#include "passes/passes.h"

// In elements. Folding may add SPARE_ROOM to a graph's constants, and twice their own size.
enum { ALWAYS_FOLDED = 256, SPARE_ROOM = 1 << 21 };

typedef struct {
  tn_pool *pool;
  bool lowers;   // Every node that has an expansion gives way to it.
  int64_t room;  // For more elements in constants.
} settings;

// A value can replace only one output, and needs to be fresh to replace one of the graph's.
static void distinguish(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  tn_map taken = {0};
  for (int i = 0; i < node->output_count && !rw->failure; i++) {
    size_t id = results[i]->id;
    if (tn_map_get(&taken, &id, sizeof id) ||
        (node->outputs[i]->is_output && !tn_value_is_fresh(results[i])))
      results[i] = TN_EMIT(rw, "Identity", results[i]);
    else if (i + 1 < node->output_count)
      rw->failure = tn_map_set(&taken, &id, sizeof id, results[i]);
  }
  tn_map_clear(&taken);
}

static tn_status take_expansion(tn_rewriter *rw, tn_node *node, tn_value **results) {
  TN_TRY(node->op->expand(rw, node, results));
  if (rw->failure || !*results) return NULL;
  bool is_constant = true;
  for (int i = 0; i < node->output_count; i++) is_constant &= results[i]->info.constant != NULL;
  if (!((const settings *)rw->context)->lowers && !node->op->is_saved_expanded && !is_constant)
    return tn_emit_adopt_shapes(rw, node, results);
  distinguish(rw, node, results);
  tn_rewriter_replace_all(rw, results);
  return NULL;
}

static tn_status expand(tn_rewriter *rw, tn_node *node) {
  if (!node->op->expand) return NULL;
  tn_value **results;
  TN_TRY(TN_ALLOC(results, (size_t)tn_node_result_count(node)));
  size_t first_new = rw->graph->values.count;
  tn_status status = take_expansion(rw, node, results);
  tn_free(results);
  // What the expansion did not need in the end, which is all of it if the node stays.
  for (size_t id = rw->graph->values.count; id-- > first_new && !status && !rw->failure;) {
    tn_node *producer = rw->graph->values.items[id]->producer;
    if (producer) tn_node_remove_if_unused(rw->graph, producer);
  }
  return status;
}

static tn_status bypass_identity(tn_rewriter *rw, tn_node *node) {
  tn_value *output = tn_node_output(node), *input = tn_node_input(node, 0);
  bool is_identity = node->op == &tn_op_identity ||
                     (node->op == &tn_op_cast && input->info.type == output->info.type);
  if (is_identity && !output->is_output) tn_rewriter_replace(rw, input);
  return NULL;
}

// The elements of the constants that only this node needs.
static int64_t elements_held_by(const tn_node *node) {
  int64_t count = 0;
  for (int i = 0; i < node->input_count; i++) {
    const tn_value *input = tn_node_input(node, i);
    if (input && input->info.constant && input->uses == &node->inputs[i] &&
        tn_value_sole_user(input))
      count += tn_info_count(&input->info);
  }
  return count;
}

// Each fold is modest, but a chain that doubles a constant or a crowd of them need not be.
static tn_status fold_constant(tn_rewriter *rw, tn_node *node) {
  tn_value *results[TN_HOST_OUTPUTS] = {0};
  settings *how = rw->context;
  int64_t room = how->room + elements_held_by(node);
  TN_TRY(tn_emit_folded(rw, node, tn_max(room, ALWAYS_FOLDED), how->pool, results));
  if (!*results) return NULL;
  how->room = room;
  for (int i = 0; i < TN_HOST_OUTPUTS && results[i]; i++)
    how->room -= tn_info_count(&results[i]->info);
  tn_rewriter_replace_all(rw, results);
  return NULL;
}

// Whether a constant has one element for each channel of `image`, or one for all.
static bool is_per_channel(const tn_info *constant, const tn_info *image) {
  if (!constant->constant || constant->rank > image->rank) return false;
  for (int axis = 0; axis < image->rank; axis++) {
    tn_dim dim = tn_info_aligned_dim(constant, image->rank, axis);
    if (!tn_dim_is(dim, 1) && !(axis == 1 && tn_dim_same(dim, image->dims[1]))) return false;
  }
  return true;
}

static tn_node *foldable_conv(tn_value *value, const tn_node *user) {
  tn_node *conv = tn_value_producer_if(value, &tn_op_conv);
  if (!conv || conv->is_composite || tn_value_sole_user(value) != user) return NULL;
  const tn_value *bias = tn_node_input(conv, 2);
  // In 16 bits, a scaled weight could overflow where the scaled result does not.
  bool is_wide = tn_type_size(value->info.type) >= 4;
  return is_wide && tn_node_input(conv, 1)->info.constant && (!bias || bias->info.constant) ? conv
                                                                                            : NULL;
}

// conv(x, w, b) * s -> conv(x, w * s, b * s), and conv(x, w, b) + s -> conv(x, w, b + s).
static tn_status fold_into_conv(tn_rewriter *rw, tn_node *node) {
  if (node->op != &tn_op_mul && node->op != &tn_op_add) return NULL;
  int side = tn_node_input(node, 0)->info.constant ? 1 : 0;
  tn_value *image = tn_node_input(node, side), *factor = tn_node_input(node, 1 - side);
  tn_node *conv = foldable_conv(image, node);
  if (!conv || !is_per_channel(&factor->info, &image->info)) return NULL;
  tn_value *weights = tn_node_input(conv, 1), *bias = tn_node_input(conv, 2);
  // A lone shift would have to be spread over the channels to serve as a bias.
  if (node->op == &tn_op_add && !bias &&
      !tn_dim_is(image->info.dims[1], tn_info_count(&factor->info)))
    return NULL;

  if (node->op == &tn_op_mul)
    weights = TN_EMIT(rw, "Mul", weights, tn_emit_column(rw, factor, image->info.rank));
  if (bias)
    bias = TN_EMIT(rw, node->op->name, bias, tn_emit_column(rw, factor, 1));
  else if (node->op == &tn_op_add)
    bias = tn_emit_column(rw, factor, 1);
  tn_rewriter_replace(
      rw, tn_emit_like(rw, conv, NULL, (tn_value *[]){tn_node_input(conv, 0), weights, bias}, 3));
  return NULL;
}

static tn_status simplify(tn_graph *graph, settings how) {
  static const tn_rule rules[] = {tn_branch_rule,  tn_infer_rule, expand,
                                  bypass_identity, fold_constant, fold_into_conv};
  how.room = SPARE_ROOM;
  for (size_t i = 0; i < graph->values.count; i++)
    if (graph->values.items[i]->tensor.blob)
      how.room += 2 * tn_info_count(&graph->values.items[i]->info);
  return tn_rewrite(graph, rules, TN_COUNT(rules), &how);
}

tn_status tn_graph_simplify(tn_graph *graph, tn_pool *pool) {
  return simplify(graph, (settings){pool, false});
}

tn_status tn_graph_lower(tn_graph *graph, tn_pool *pool) {
  static const tn_rule rules[] = {tn_conv_transpose_rule, tn_idle_rule, tn_padding_rule};
  TN_TRY(simplify(graph, (settings){pool, true}));
  return tn_rewrite(graph, rules, TN_COUNT(rules), NULL);
}

tn_status tn_graph_infer(tn_graph *graph) {
  static const tn_rule rules[] = {tn_infer_rule, expand};
  return tn_rewrite(graph, rules, TN_COUNT(rules), &(settings){0});
}
