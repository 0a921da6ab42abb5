#include "ops/infer.h"
#include "passes/merge/rules.h"

// Each sweep relies on all that those before it have done, also to later nodes. The first two are
// only for a graph with attention. They tidy alike, since fusing one proves more of later shapes.
enum { TIDYING = 1, ATTENTION = 2, LAYERS = 4, TOKENS = 8, EARLY = TIDYING | ATTENTION };

// clang-format off
static const struct {
  int sweeps;
  tn_rule rule;
  tn_merges needs;
} all[] = {
    {EARLY,     tn_merge_sizes,               TN_MERGES_ALL},
    {EARLY,     tn_merge_literal_sizes,       TN_MERGES_ALL},
    {EARLY,     tn_merge_idle_reshapes,       TN_MERGES_ALL},
    {EARLY,     tn_merge_expanded_operand,    TN_MERGES_ALL},
    {ATTENTION, tn_merge_attention,           TN_MERGES_ALL},
    {EARLY,     tn_merge_repeat,              TN_MERGES_ALL},
    {LAYERS,    tn_merge_flattened_layer,     TN_MERGES_ALL},
    {LAYERS,    tn_merge_vector_product,      TN_MERGES_ALL},
    {LAYERS,    tn_merge_stem,                TN_MERGES_ALL},
    {LAYERS,    tn_merge_patches,             TN_MERGES_ALL},
    {LAYERS,    tn_merge_stem_pool,           TN_MERGES_ALL},
    {LAYERS,    tn_merge_squeeze_excite,      TN_MERGES_ALL},
    {LAYERS,    tn_merge_gate,                TN_MERGES_ALL},
    {LAYERS,    tn_merge_leading_norm,        TN_MERGES_ALL},
    {LAYERS,    tn_merge_projection,          TN_MERGES_ALL},
    {LAYERS,    tn_merge_transposed_residual, TN_MERGES_SIMPLE},
    {LAYERS,    tn_merge_norm,                TN_MERGES_SIMPLE},
    {LAYERS,    tn_merge_norm_affine,         TN_MERGES_SIMPLE},
    {LAYERS,    tn_merge_norm_casts,          TN_MERGES_SIMPLE},
    {LAYERS,    tn_merge_instance_norm,       TN_MERGES_ALL},
    {LAYERS,    tn_merge_group_norm,          TN_MERGES_ALL},
    {LAYERS,    tn_merge_global_mean,         TN_MERGES_SIMPLE},
    {LAYERS,    tn_merge_expansion,           TN_MERGES_ALL},
    {TOKENS,    tn_merge_idle_reshapes,       TN_MERGES_ALL},
    {TOKENS,    tn_merge_projections,         TN_MERGES_ALL},
    {TOKENS,    tn_merge_picked_token,        TN_MERGES_ALL},
    {TOKENS,    tn_merge_shuffled_rows,       TN_MERGES_ALL},
};
// clang-format on

static tn_status run_sweep(tn_graph *graph, int sweep, tn_abilities abilities) {
  tn_rule rules[1 + TN_COUNT(all)] = {tn_infer_rule};
  size_t count = 1;
  for (size_t i = 0; i < TN_COUNT(all); i++)
    if (all[i].sweeps & sweep && all[i].needs <= abilities.merges) rules[count++] = all[i].rule;
  tn_merging merging = {abilities};
  tn_status status = count > 1 ? tn_rewrite(graph, rules, count, &merging) : NULL;
  tn_map_clear(&merging.recipes);
  return status;
}

tn_status tn_graph_merge_layers(tn_graph *graph, tn_abilities abilities) {
  bool has_attention = false;
  TN_EACH_NODE(node, graph) has_attention |= tn_node_may_end_attention(node);
  for (int sweep = has_attention ? TIDYING : LAYERS; sweep <= TOKENS; sweep *= 2)
    TN_TRY(run_sweep(graph, sweep, abilities));
  return NULL;
}
