#include "backends/cuda/tactics/attention/common.h"

static_assert(TN_HEAD_INPUTS - TN_ATTENTION_INPUTS == 0, "a launch has room for every input");

static bool is_per_key(const tn_node *node, int mask) {
  const tn_value *given = tn_node_input(node, TN_FIRST_MASK + mask);
  return given && tn_dim_is(tn_info_aligned_dim(&given->info, 2, 0), 1);
}

// A finite number in the future's place gets a share of a row whose other keys are all hidden too.
static bool skips_future(const tn_attention_params *p) {
  bool is_causal = false, is_absolute = true;
  for (int i = 0; i < p->mask_count; i++) {
    is_causal |= p->masks[i].kind == TN_MASK_HIDES_FUTURE;
    is_absolute &= p->masks[i].kind == TN_MASK_ADDS || p->masks[i].number == -INFINITY;
  }
  return is_causal && (is_absolute || (p->mask_count == 1 && p->masks->number <= -1e30));
}

tn_attention_work tn_attention_work_of(const tn_call *call, int block_queries) {
  tn_attention_work w = {.heads = call->args.out.dims[0] * call->args.out.dims[1],
                         .queries = call->args.out.dims[2],
                         .keys = tn_attention_keys(&call->args, call->params)};
  w.tiles = tn_ceil_div(w.queries, block_queries);
  w.items = w.heads * w.tiles;
  w.keys_seen = (double)w.keys * (skips_future(call->params) ? 0.5 + 0.5 / (double)w.tiles : 1);
  w.tokens_moved = (double)w.queries + w.keys_seen * (double)w.tiles / TN_CACHE_GAIN;
  return w;
}

bool tn_attention_has_rows(const tn_site *site) {
  const tn_value *output = tn_node_output(site->node);
  tn_lie lie = tn_lie_of(site, output);
  return lie.is_aligned && lie.innermost == output->info.rank - 1;
}

double tn_attention_score_cost(const tn_site *site) {
  const tn_attention_params *params = site->node->params;
  double cost = 5;
  for (int i = 0; i < params->mask_count; i++)
    cost += is_per_key(site->node, i) || !tn_node_input(site->node, TN_FIRST_MASK + i) ? 2 : 12;
  return cost;
}

void tn_source_attention(tn_text *source, const tn_site *site) {
  static const char *const kinds[] = {"ADDS", "HIDES_ZERO", "HIDES_NONZERO", "HIDES_FUTURE"};
  const tn_attention_params *params = site->node->params;
  tn_source_begin_bare(source);
  tn_source_define(source, "DEPTH", params->depth);
  tn_source_define(source, "VALUE_DEPTH", params->value_depth);
  tn_text_add(source, "#define MASKS ");
  for (int i = 0; i < params->mask_count; i++) {
    const tn_value *mask = tn_node_input(site->node, TN_FIRST_MASK + i);
    tn_text_add(source, "Mask<%s, %d, %d, ", kinds[params->masks[i].kind],
                mask ? tn_site_format(site, mask)->type : TN_BOOL, is_per_key(site->node, i));
  }
  tn_text_add(source, "NoMask%.*s\n", (int)params->mask_count, ">>>");
}

static tn_head_access access_of(const tn_view *x, const tn_matrices *m) {
  tn_head_access access = {.data = x->data,
                           .span = tn_divisor_of(m->span),
                           .repeats = tn_divisor_of(m->repeats),
                           .start = (uint32_t)m->start,
                           .step = (uint32_t)m->step,
                           .token_stride = (uint32_t)tn_stride_along(x, m->token_axis),
                           .column_stride = (uint32_t)tn_stride_along(x, x->rank - 1)};
  int count = 0;
  for (int axis = TN_MAX_RANK - 1; axis >= 0; axis--) {
    if (!(m->axes >> axis & 1)) continue;
    access.sizes[count] = tn_divisor_of(x->dims[axis]);
    access.strides[count++] = (uint32_t)x->strides[axis];
  }
  while (count < TN_HEAD_AXES) access.sizes[count++] = tn_divisor_of(1);
  return access;
}

tn_attention_launch tn_attention_launch_of(const tn_job *job, const tn_attention_work *work) {
  static const tn_matrices of_output = {.axes = 1 | 2, .span = 1, .token_axis = 2, .repeats = 1};
  const tn_attention_params *params = job->call.params;
  tn_attention_launch launch = {.out = access_of(&job->call.args.out, &of_output),
                                .tiles = tn_divisor_of(work->tiles),
                                .items = (int)work->items,
                                .queries = (int)work->queries,
                                .keys = (int)work->keys,
                                .reverse = job->position % 2 == 1,
                                .skips_future = skips_future(params),
                                .or_zero = (int)params->or_zero,
                                .scale = (float)params->scale};
  for (int i = 0; i < TN_FIRST_MASK + params->mask_count; i++) {
    const tn_view *x = i < job->call.args.input_count ? &job->call.args.in[i] : &(tn_view){0};
    launch.inputs[i] = access_of(x, &params->inputs[i]);
    if (i >= TN_FIRST_MASK)
      launch.inputs[i].number = (float)params->masks[i - TN_FIRST_MASK].number;
  }
  return launch;
}
