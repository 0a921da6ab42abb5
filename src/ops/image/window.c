#include "ops/image/window.h"

#include "ops/image/shapes.h"

// Far above any real window, and low enough that no position or offset overflows.
enum { WINDOW_LIMIT = 1 << 20 };

tn_status tn_window_list(const tn_infer *in, const char *name, int count, int64_t least,
                         int64_t *out_values) {
  const tn_attribute *list = tn_node_attribute(in->node, name);
  if (!list) return NULL;
  if (list->count != (size_t)count)
    return tn_error(TN_INVALID_FORMAT, "%s has %zu entries, but input %s needs %d", name,
                    list->count, tn_infer_phrase(in, 0).text, count);
  for (int i = 0; i < count; i++) {
    out_values[i] = list->ints[i];
    if (list->ints[i] < least || list->ints[i] > WINDOW_LIMIT)
      return tn_error(TN_INVALID_FORMAT,
                      "%s holds %" PRId64 ", which is not from %" PRId64 " to %d", name,
                      list->ints[i], least, WINDOW_LIMIT);
  }
  return NULL;
}

static tn_status read_taps(tn_infer *in, const tn_info *weights, int axes) {
  tn_window *w = in->params;
  bool listed = tn_node_attribute(in->node, "kernel_shape") != NULL;
  TN_TRY(tn_window_list(in, "kernel_shape", axes, 1, w->taps));
  if (!weights) return listed ? NULL : tn_error(TN_INVALID_FORMAT, "kernel_shape is missing");
  for (int i = 0; i < axes; i++) {
    tn_dim taps = weights->dims[2 + i];
    if (!listed && !tn_dim_known(taps))
      return tn_error(TN_UNSUPPORTED, "weight %s has a dynamic size, so kernel_shape must be given",
                      tn_infer_phrase(in, 1).text);
    if (!listed) w->taps[i] = tn_clamp(taps.value, 1, WINDOW_LIMIT);
    if (tn_dim_differ(taps, tn_dim_of(w->taps[i])))
      return tn_error(TN_INVALID_FORMAT, "axis %d of weight %s should have size %" PRId64, 2 + i,
                      tn_infer_phrase(in, 1).text, w->taps[i]);
  }
  return NULL;
}

tn_status tn_window_read(tn_infer *in, const tn_info *weights, tn_auto_pad *out_auto_pad) {
  static const char *const modes[] = {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", NULL};
  tn_window *w = in->params;
  *w = tn_window_of_one_tap();
  int mode, axes = in->out->rank - 2;
  int64_t pads[2 * TN_WINDOW_AXES] = {0};
  TN_TRY(tn_infer_choice(in, "auto_pad", modes, &mode));
  *out_auto_pad = (tn_auto_pad)mode;
  TN_TRY(tn_check_image(in));
  if (weights) TN_TRY(tn_infer_check_rank(in, 1, axes + 2, axes + 2));
  TN_TRY(read_taps(in, weights, axes));
  TN_TRY(tn_window_list(in, "strides", axes, 1, w->strides));
  TN_TRY(tn_window_list(in, "dilations", axes, 1, w->dilations));
  TN_TRY(tn_window_list(in, "pads", 2 * axes, 0, pads));
  for (int i = 0; i < axes && mode == TN_PAD_EXPLICIT; i++) {
    w->pads_before[i] = pads[i];
    w->pads_after[i] = pads[axes + i];
  }
  return NULL;
}

// The number of steps of `stride` that start within `length`, if that is positive.
static tn_dim steps_within(tn_infer *in, tn_dim length, int64_t stride) {
  tn_dim last = tn_dim_sub(in->algebra, length, tn_dim_of(1));
  return tn_dim_add(in->algebra, tn_dim_div(in->algebra, last, tn_dim_of(stride)), tn_dim_of(1));
}

static void pad_to_same(tn_infer *in, int i, tn_auto_pad mode) {
  tn_window *w = in->params;
  tn_dim size = in->out->dims[2 + i], count = steps_within(in, size, w->strides[i]);
  in->out->dims[2 + i] = count;
  if (!tn_dim_known(size)) return;
  int64_t total = tn_max((count.value - 1) * w->strides[i] + tn_window_reach(w, i) - size.value, 0);
  w->pads_before[i] = mode == TN_PAD_SAME_UPPER ? total / 2 : total - total / 2;
  w->pads_after[i] = total - w->pads_before[i];
}

static tn_status slide(tn_infer *in, int i) {
  tn_window *w = in->params;
  int64_t slack = w->pads_before[i] + w->pads_after[i] - tn_window_reach(w, i) + 1;
  // Rounding up adds a window, unless it would start in the padding after the image.
  if (tn_node_int(in->node, "ceil_mode", 0))
    slack = tn_min(slack + w->strides[i] - 1, w->pads_before[i]);
  tn_dim starts = tn_dim_add(in->algebra, in->out->dims[2 + i], tn_dim_of(slack));
  if (tn_dim_known(starts) && starts.value < 1)
    return tn_error(TN_INVALID_FORMAT,
                    "axis %d of input %s is too short for a window of %" PRId64 " with %" PRId64
                    " of padding",
                    2 + i, tn_infer_phrase(in, 0).text, tn_window_reach(w, i),
                    w->pads_before[i] + w->pads_after[i]);
  in->out->dims[2 + i] = steps_within(in, starts, w->strides[i]);
  return NULL;
}

tn_status tn_window_infer(tn_infer *in, const tn_info *weights) {
  tn_auto_pad mode;
  TN_TRY(tn_window_read(in, weights, &mode));
  for (int i = 0; i < in->out->rank - 2; i++) {
    if (mode >= TN_PAD_SAME_UPPER)
      pad_to_same(in, i, mode);
    else
      TN_TRY(slide(in, i));
  }
  return NULL;
}
