// Operators that add or remove borders: Pad and CenterCropPad.
#include "ops/tensor/pad.kernel.h"
#include "ops/tensor/rules.h"

// Lists all the axes if the node lists none. The parameters start out leaving every axis alone.
static tn_status infer_padded_axes(tn_infer *in, int input, tn_ints *out_axes) {
  tn_pad_params *p = in->params;
  TN_TRY(tn_infer_axes(in, "axes", input, in->out->rank, out_axes));
  for (int axis = 0; axis < in->out->rank; axis++) {
    p->kept[axis] = in->out->dims[axis].value;
    if (!out_axes->given) out_axes->items[out_axes->count++] = tn_dim_of(axis);
  }
  return NULL;
}

static bool is_excessive(tn_dim pad) {
  return pad.value < -TN_LONGEST_AXIS || pad.value > TN_LONGEST_AXIS;
}

static tn_status pad_axis(tn_infer *in, int axis, tn_dim before, tn_dim after) {
  tn_pad_params *p = in->params;
  tn_dim size = in->out->dims[axis];
  if (is_excessive(before) || is_excessive(after))
    return tn_error(TN_INVALID_FORMAT, "the pads on axis %d are longer than any axis can be", axis);
  in->out->dims[axis] = tn_dim_add(in->algebra, size, tn_dim_add(in->algebra, before, after));
  if (!tn_dim_known(size) || !tn_dim_known(before) || !tn_dim_known(after)) return NULL;
  p->before[axis] = tn_max(before.value, 0);
  p->first[axis] = tn_max(-before.value, 0);
  p->kept[axis] = size.value - p->first[axis] + tn_min(after.value, 0);
  if (p->mode == TN_PAD_CONSTANT || p->kept[axis] > 0 || in->out->dims[axis].value <= 0)
    return NULL;
  return tn_error(TN_INVALID_FORMAT, "axis %d of input %s has no elements left to pad it with",
                  axis, tn_infer_phrase(in, 0).text);
}

static tn_status pad_infer(tn_infer *in) {
  static const char *const modes[] = {"constant", "reflect", "edge", "wrap", NULL};
  tn_pad_params *p = in->params;
  tn_long_list pads;
  tn_ints axes;
  p->fill = tn_node_float(in->node, "value", 0);
  TN_TRY(tn_infer_choice(in, "mode", modes, &p->mode));
  TN_TRY(tn_infer_check_type(in, 2));
  if (p->mode == TN_PAD_CONSTANT) TN_TRY(tn_infer_check_single(in, 2, TN_ANY_TYPE));
  TN_TRY(tn_infer_long_list(in, "pads", 1, &pads));
  TN_TRY(infer_padded_axes(in, 3, &axes));
  if (pads.count >= 0 && pads.count != 2 * (int64_t)axes.count)
    return tn_error(TN_INVALID_FORMAT,
                    "it has %" PRId64 " pads, but %d axes of input %s need two each", pads.count,
                    axes.count, tn_infer_phrase(in, 0).text);
  if (!tn_ints_are_known(&axes)) {
    tn_infer_unknown(in, in->out->rank);
    return NULL;
  }
  for (int i = 0; i < axes.count; i++)
    TN_TRY(pad_axis(in, (int)axes.items[i].value, tn_long_list_item(in, &pads, i),
                    tn_long_list_item(in, &pads, axes.count + i)));
  return tn_carry_moved(in, 1 | 1 << 2);
}

static tn_status center_crop_pad_infer(tn_infer *in) {
  tn_pad_params *p = in->params;
  tn_ints sizes, axes;
  TN_TRY(tn_infer_ints(in, NULL, 1, &sizes));
  TN_TRY(infer_padded_axes(in, -1, &axes));
  if (sizes.count != axes.count)
    return tn_error(TN_INVALID_FORMAT, "shape %s must have one entry for each of %d axes",
                    tn_infer_phrase(in, 1).text, axes.count);
  for (int i = 0; i < axes.count; i++) {
    int64_t axis = axes.items[i].value;
    in->out->dims[axis] = sizes.items[i];
    // Rounds toward zero, so an odd element is added, or removed, at the end.
    if (tn_dim_known(sizes.items[i]) && sizes.items[i].value >= 0 &&
        tn_dim_known(tn_infer_input(in, 0)->dims[axis]))
      p->before[axis] = (sizes.items[i].value - p->kept[axis]) / 2;
  }
  return NULL;
}

#define PADS \
  .takes_program = true, TN_PARAMS(tn_pad_params), TN_PORTABLE(tn_pad_kernel, "tensor/pad.kernel.h")

const tn_op tn_op_pad_2 = {
    .name = "Pad",
    .min_inputs = 1,
    .max_inputs = 1,
    .types = TN_FLOATS,
    .attributes = "mode:s pads:I value:f",
    .infer = pad_infer,
    PADS,
};

const tn_op tn_op_pad = {
    .name = "Pad",
    .since = 11,
    .min_inputs = 2,
    .max_inputs = 4,
    .types = TN_ANY_TYPE,
    .attributes = "mode:s",
    .shape_inputs = 1 << 1 | 1 << 3,
    .infer = pad_infer,
    PADS,
};

const tn_op tn_op_center_crop_pad = {
    .name = "CenterCropPad",
    .since = 18,
    .min_inputs = 2,
    .max_inputs = 2,
    .types = TN_ANY_TYPE,
    .attributes = "axes:I",
    .shape_inputs = 1 << 1,
    .infer = center_crop_pad_infer,
    PADS,
};
