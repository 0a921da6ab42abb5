#include "backends/cuda/tactics/stem/common.h"

#include "ops/image/window.h"

static const int CHANNELS_LAST[] = {0, 2, 3, 1};

bool tn_stem_fits(const tn_site *site) {
  return site->node->op == &tn_op_stem && tn_epilogue_fits(site);
}

bool tn_stem_is_small(const tn_call *call) {
  const tn_stem_params *p = call->params;
  if (!tn_call_is_small(call)) return false;
  for (int i = 0; i < 2; i++) {
    int64_t sums = 2 * call->args.out.dims[2 + i] * p->pool.strides[i] + p->pool.taps[i];
    if (sums > (1 << 30) / p->conv.strides[i]) return false;
  }
  return true;
}

const int64_t *tn_stem_weight_dims(const tn_site *site) {
  return tn_node_input(site->node, 1)->info.constant->shape.dims;
}

float tn_stem_bias(const tn_site *site, int64_t output) {
  const tn_value *bias = tn_node_input(site->node, 2);
  return bias ? (float)tn_get_real(bias->info.type, bias->info.constant->data, output) : 0;
}

uint16_t tn_stem_weight(const tn_site *site, int64_t output, int64_t channel, int64_t tap) {
  const tn_tensor *weights = tn_node_input(site->node, 1)->info.constant;
  const int64_t *dims = weights->shape.dims;
  int64_t at = (output * dims[1] + channel) * dims[2] * dims[3] + tap;
  return tn_float_to_half((float)tn_get_real(weights->type, weights->data, at));
}

tn_stem_tiles tn_stem_tiles_of(const tn_call *call, int64_t height, int64_t width) {
  const tn_stem_params *p = call->params;
  const int64_t *dims = call->args.out.dims;
  tn_stem_tiles t = {.tile = {height, width}, .count = dims[0]};
  for (int i = 0; i < 2; i++) {
    t.sums[i] = (t.tile[i] - 1) * p->pool.strides[i] + p->pool.taps[i];
    t.patch[i] = (t.sums[i] - 1) * p->conv.strides[i] + tn_window_reach(&p->conv, i);
    t.count *= t.tiles[i] = tn_ceil_div(dims[2 + i], t.tile[i]);
  }
  return t;
}

void tn_stem_source(const tn_site *site, tn_text *source) {
  static const tn_program none;
  const tn_node *node = site->node;
  const tn_stem_params *p = node->params;
  tn_type type = tn_site_format(site, tn_node_input(node, 0))->type;
  tn_source_epilogue(source, site, node->program ? node->program : &none, CHANNELS_LAST, TN_OCTET);
  tn_source_define(source, "X_BYTES", (int64_t)tn_type_size(type));
  tn_source_define(source, "CHANNELS", tn_stem_weight_dims(site)[1]);
  tn_source_define(source, "TAPS_Y", p->conv.taps[0]);
  tn_source_define(source, "TAPS_X", p->conv.taps[1]);
  tn_source_define(source, "POOLS", tn_stem_has_pool(node));
  tn_source_define(source, "POOL_Y", p->pool.taps[0]);
  tn_source_define(source, "POOL_X", p->pool.taps[1]);
}

static int64_t step_bytes(const tn_view *view, int axis) {
  return view->strides[axis] * (int64_t)tn_type_size((tn_type)view->type);
}

static tn_stem_axis axis_of(const tn_call *call, const tn_stem_tiles *t, int i) {
  const tn_stem_params *p = call->params;
  const tn_view *x = &call->args.in[0];
  return (tn_stem_axis){.size = (int)x->dims[2 + i],
                        .conv_size = (int)p->conv_sizes[i],
                        .out_size = (int)call->args.out.dims[2 + i],
                        .stride = (int)p->conv.strides[i],
                        .dilation = (int)p->conv.dilations[i],
                        .pad = (int)p->conv.pads_before[i],
                        .pool_stride = (int)p->pool.strides[i],
                        .pool_pad = (int)p->pool.pads_before[i],
                        .bytes = step_bytes(x, 2 + i),
                        .tiles = tn_divisor_of(t->tiles[i]),
                        .tile = tn_divisor_of(t->tile[i]),
                        .sums = tn_divisor_of(t->sums[i]),
                        .patch = tn_divisor_of(t->patch[i])};
}

tn_stem_launch tn_stem_launch_of(const tn_job *job, const tn_stem_tiles *tiles, int64_t pass_rows) {
  const tn_view *x = &job->call.args.in[0];
  return (tn_stem_launch){.picture = x->data,
                          .weights = job->packed,
                          .image_bytes = step_bytes(x, 0),
                          .channel_bytes = step_bytes(x, 1),
                          .pass_bytes = pass_rows * step_bytes(x, 2),
                          .pass_rows = (uint32_t)pass_rows,
                          .y = axis_of(&job->call, tiles, 0),
                          .x = axis_of(&job->call, tiles, 1),
                          .epilogue = tn_epilogue_of_call(&job->call, CHANNELS_LAST)};
}
