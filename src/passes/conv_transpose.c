// A ConvTranspose spreads each pixel over a block of stride x stride cells and beyond. Each cell of
// a block meets only every stride-th tap, so it is an ordinary, smaller convolution of the input.
// One Conv computes all the cells as channels, by the tuned kernels, and a shuffle spreads them.
#include "ops/emit.h"
#include "ops/image/window.h"
#include "passes/passes.h"

typedef struct {
  int64_t taps, pad_before, pad_after;  // Of the Conv.
  int64_t crop, trim;                   // Of the shuffle.
} axis_plan;

typedef struct {
  const tn_window *window;  // Of the ConvTranspose.
  axis_plan axes[2];
  int64_t channels, outputs;  // In one group.
  int64_t cells;
} lowering;

// False where the sizes are not known well enough, or most of the Conv's weights would be zeros.
static bool plan_axis(tn_algebra *algebra, const tn_node *node, int i, axis_plan *out_plan) {
  enum { MOST_TAPS = 1024, MOST_GROWTH = 4 };
  const tn_window *w = node->params;
  int64_t stride = w->strides[i], taps = tn_ceil_div(tn_window_reach(w, i), stride);
  if (taps > MOST_TAPS || taps * stride > MOST_GROWTH * w->taps[i]) return false;
  tn_dim spread = tn_dim_mul(algebra, tn_node_input(node, 0)->info.dims[2 + i], tn_dim_of(stride));
  tn_dim size = tn_node_output(node)->info.dims[2 + i];
  if (size.term != spread.term || tn_dim_is(size, 0)) return false;

  // Whole blocks that the padding takes off the start need not be computed.
  int64_t skipped = tn_min(w->pads_before[i] / stride, taps - 1);
  int64_t pad_before = taps - 1 - skipped, crop = w->pads_before[i] - skipped * stride;
  // The cells that are wanted beyond those that the Conv gives with no padding at the end.
  int64_t missing = w->pads_before[i] + size.value - spread.value;
  int64_t pad_after = missing > 0 ? tn_ceil_div(missing, stride) : 0;
  *out_plan = (axis_plan){taps, pad_before, pad_after, crop, pad_after * stride - missing};
  return pad_after <= 2 * taps;
}

static bool plan(tn_algebra *algebra, const tn_node *node, lowering *l) {
  const tn_tensor *weights = tn_node_input(node, 1)->info.constant;
  const tn_value *bias = tn_node_input(node, 2);
  if (!weights || !weights->bytes || weights->shape.rank > 4 || (bias && !bias->info.constant))
    return false;
  const tn_window *w = node->params;
  *l = (lowering){.window = w,
                  .axes = {{.taps = 1}, {.taps = 1}},
                  .channels = weights->shape.dims[0] / w->groups,
                  .outputs = weights->shape.dims[1],
                  .cells = w->strides[0] * w->strides[1]};
  for (int i = 0; i < weights->shape.rank - 2; i++)
    if (!plan_axis(algebra, node, i, &l->axes[i])) return false;
  return true;
}

// Copies one tap of one group, from [channel][output][tap] to [output][channel][tap].
static void copy_tap(const lowering *l, int64_t size, const char *from, char *to) {
  enum { BAND = 16 };  // Of channels, whose lines stay in the cache from one output to the next.
  int64_t from_step = size * l->window->taps[0] * l->window->taps[1];
  int64_t to_step = size * l->axes[0].taps * l->axes[1].taps;
  for (int64_t first = 0; first < l->channels; first += BAND)
    for (int64_t output = 0; output < l->outputs; output++)
      for (int64_t c = first; c < tn_min(first + BAND, l->channels); c++)
        memcpy(to + (output * l->channels + c) * to_step,
               from + (c * l->outputs + output) * from_step, (size_t)size);
}

// The Conv's outputs are [group][cell][output].
static void rearrange(const lowering *l, const tn_tensor *weights, char *to) {
  const tn_window *w = l->window;
  int64_t size = (int64_t)tn_type_size(weights->type), filters = l->channels * l->outputs;
  int64_t taps = w->taps[0] * w->taps[1], new_taps = l->axes[0].taps * l->axes[1].taps;
  for (int64_t tap = 0; tap < taps; tap++) {
    int64_t cell = 0, new_tap = 0, along[] = {tap / w->taps[1], tap % w->taps[1]};
    for (int i = 0; i < 2; i++) {
      int64_t reach = along[i] * w->dilations[i], count = l->axes[i].taps;
      cell = cell * w->strides[i] + reach % w->strides[i];
      new_tap = new_tap * count + count - 1 - reach / w->strides[i];
    }
    for (int64_t group = 0; group < w->groups; group++)
      copy_tap(l, size, (const char *)weights->data + size * (group * filters * taps + tap),
               to + size * ((group * l->cells + cell) * filters * new_taps + new_tap));
  }
}

static tn_value *emit_weights(tn_rewriter *rw, const lowering *l, const tn_tensor *weights) {
  tn_shape shape = {
      weights->shape.rank,
      {l->window->groups * l->cells * l->outputs, l->channels, l->axes[0].taps, l->axes[1].taps}};
  tn_tensor made = {0};
  if (!rw->failure) rw->failure = tn_tensor_create(weights->type, &shape, &made);
  if (!rw->failure) rearrange(l, weights, made.data);
  return tn_rewriter_constant(rw, made);
}

static tn_value *emit_bias(tn_rewriter *rw, const lowering *l, const tn_tensor *bias) {
  int64_t runs = l->window->groups * l->cells;
  int64_t bytes = l->outputs * (int64_t)tn_type_size(bias->type);
  tn_tensor made = {0};
  if (!rw->failure)
    rw->failure = tn_tensor_create(bias->type, &(tn_shape){1, {runs * l->outputs}}, &made);
  for (int64_t run = 0; run < runs && !rw->failure; run++)
    memcpy((char *)made.data + run * bytes, (const char *)bias->data + run / l->cells * bytes,
           (size_t)bytes);
  return tn_rewriter_constant(rw, made);
}

tn_status tn_conv_transpose_rule(tn_rewriter *rw, tn_node *node) {
  lowering l;
  if (node->op != &tn_op_conv_transpose || !plan(&rw->graph->algebra, node, &l)) return NULL;
  tn_value *x = tn_node_input(node, 0), *bias = tn_node_input(node, 2);
  int axes = x->info.rank - 2;
  int64_t pads[4] = {0}, crops[2] = {0}, trims[2] = {0};
  bool needs_shuffle = l.cells > 1;
  for (int i = 0; i < axes; i++) {
    pads[i] = l.axes[i].pad_before;
    pads[axes + i] = l.axes[i].pad_after;
    crops[i] = l.axes[i].crop;
    trims[i] = l.axes[i].trim;
    needs_shuffle |= crops[i] || trims[i];
  }
  tn_value *weights = emit_weights(rw, &l, tn_node_input(node, 1)->info.constant);
  tn_value *y = TN_EMIT_WITH(
      rw, "Conv", TN_ATTRIBUTES(TN_INT("group", l.window->groups), TN_INTS("pads", pads, 2 * axes)),
      x, weights, bias ? emit_bias(rw, &l, bias->info.constant) : NULL);
  if (needs_shuffle)
    y = TN_EMIT_WITH(
        rw, tn_op_pixel_shuffle.name,
        TN_ATTRIBUTES(TN_INTS("blocks", l.window->strides, axes), TN_INTS("crops", crops, axes),
                      TN_INTS("trims", trims, axes), TN_INT("run", l.outputs)),
        y);
  tn_rewriter_replace(rw, y);
  return NULL;
}
