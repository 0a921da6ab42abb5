#include "ops/infer.h"
#include "passes/merge/rules.h"

// Each sweep relies on all that those before it have done, also to later nodes. The first two are
// only for a graph with attention. They tidy alike, since fusing one proves more of later shapes.
enum { TIDYING = 1, ATTENTION = 2, LAYERS = 4, TOKENS = 8, EARLY = TIDYING | ATTENTION };

// clang-format off
static const struct {
  tn_rule rule;
  int sweeps;
  tn_merges needs;
} all[] = {
    {tn_merge_sizes,               EARLY,     TN_MERGES_ALL},
    {tn_merge_literal_sizes,       EARLY,     TN_MERGES_ALL},
    {tn_merge_idle_reshapes,       EARLY,     TN_MERGES_ALL},
    {tn_merge_expanded_operand,    EARLY,     TN_MERGES_ALL},
    {tn_merge_attention,           ATTENTION, TN_MERGES_ALL},
    {tn_merge_repeat,              EARLY,     TN_MERGES_ALL},
    {tn_merge_flattened_layer,     LAYERS,    TN_MERGES_ALL},
    {tn_merge_vector_product,      LAYERS,    TN_MERGES_ALL},
    {tn_merge_stem,                LAYERS,    TN_MERGES_ALL},
    {tn_merge_patches,             LAYERS,    TN_MERGES_ALL},
    {tn_merge_stem_pool,           LAYERS,    TN_MERGES_ALL},
    {tn_merge_squeeze_excite,      LAYERS,    TN_MERGES_ALL},
    {tn_merge_gate,                LAYERS,    TN_MERGES_ALL},
    {tn_merge_leading_norm,        LAYERS,    TN_MERGES_ALL},
    {tn_merge_projection,          LAYERS,    TN_MERGES_ALL},
    {tn_merge_transposed_residual, LAYERS,    TN_MERGES_SIMPLE},
    {tn_merge_norm,                LAYERS,    TN_MERGES_SIMPLE},
    {tn_merge_norm_affine,         LAYERS,    TN_MERGES_SIMPLE},
    {tn_merge_norm_casts,          LAYERS,    TN_MERGES_SIMPLE},
    {tn_merge_instance_norm,       LAYERS,    TN_MERGES_ALL},
    {tn_merge_group_norm,          LAYERS,    TN_MERGES_ALL},
    {tn_merge_global_mean,         LAYERS,    TN_MERGES_SIMPLE},
    {tn_merge_expansion,           LAYERS,    TN_MERGES_ALL},
    {tn_merge_idle_reshapes,       TOKENS,    TN_MERGES_ALL},
    {tn_merge_projections,         TOKENS,    TN_MERGES_ALL},
    {tn_merge_picked_token,        TOKENS,    TN_MERGES_ALL},
    {tn_merge_shuffled_rows,       TOKENS,    TN_MERGES_ALL},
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
