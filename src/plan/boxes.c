#include "plan/boxes.h"

#include <stdlib.h>

#include "ops/tensor/index.kernel.h"
#include "ops/tensor/pad.kernel.h"
#include "ops/tensor/reshape.kernel.h"
#include "ops/tensor/slice.kernel.h"

// Drops the axes of size 1, and joins each to the one before it if both sides run on.
static void join_axes(tn_box *box) {
  int kept = 0;
  for (int i = 0; i < box->rank; i++) {
    tn_box_axis axis = box->axes[i], *last = &box->axes[kept ? kept - 1 : 0];
    if (axis.size == 1) continue;
    if (kept && axis.to == last->to * last->size && axis.from == last->from * last->size)
      last->size *= axis.size;
    else
      box->axes[kept++] = axis;
  }
  if (!kept) box->axes[kept++] = (tn_box_axis){1, 1, 1};
  box->rank = kept;
}

void tn_box_simplify(tn_box *box) {
  for (int i = 0; i < box->rank; i++) {
    tn_box_axis axis = box->axes[i];
    int at = i;
    for (; at && box->axes[at - 1].to > axis.to; at--) box->axes[at] = box->axes[at - 1];
    box->axes[at] = axis;
  }
  join_axes(box);
}

int tn_box_input_axis(const tn_box *box) {
  int nearest = 0;
  for (int a = 1; a < box->rank; a++)
    if (box->axes[a].from && llabs(box->axes[a].from) < llabs(box->axes[nearest].from)) nearest = a;
  return nearest;
}

static bool add(tn_boxes *boxes, tn_box box) {
  for (int i = 0; i < box.rank; i++)
    if (!box.axes[i].size) return true;
  if (boxes->count == TN_MOST_BOXES) return false;
  tn_box_simplify(&box);
  boxes->items[boxes->count++] = box;
  return true;
}

// The whole output, from the first element of `source` alone.
static tn_box whole_output(const tn_call *call, const tn_view *source) {
  const tn_view *out = &call->args.out;
  tn_box box = {.source = source, .rank = out->rank};
  for (int a = 0; a < out->rank; a++) box.axes[a] = (tn_box_axis){out->dims[a], out->strides[a], 0};
  return box;
}

static bool add_concat(const tn_call *call, tn_boxes *boxes) {
  int axis = ((const tn_axis_params *)call->params)->axis;
  tn_box box = whole_output(call, NULL);
  for (int i = 0; i < call->args.input_count; i++) {
    box.source = &call->args.in[i];
    for (int a = 0; a < box.rank; a++) box.axes[a].from = box.source->strides[a];
    box.axes[axis].size = box.source->dims[axis];
    if (!add(boxes, box)) return false;
    box.to += box.axes[axis].size * box.axes[axis].to;
  }
  return true;
}

static bool add_slice(const tn_call *call, tn_boxes *boxes) {
  const tn_slice_params *p = call->params;
  tn_box box = whole_output(call, &call->args.in[0]);
  for (int a = 0; a < box.rank; a++) {
    box.from += p->starts[a] * box.source->strides[a];
    if (box.axes[a].size > 1) box.axes[a].from = p->steps[a] * box.source->strides[a];
  }
  return add(boxes, box);
}

static bool add_transpose(const tn_call *call, tn_boxes *boxes) {
  const tn_transpose_params *p = call->params;
  tn_box box = whole_output(call, &call->args.in[0]);
  for (int a = 0; a < box.rank; a++) box.axes[p->target[a]].from = box.source->strides[a];
  return add(boxes, box);
}

static bool add_expand(const tn_call *call, tn_boxes *boxes) {
  tn_view wide = tn_view_broadcast(&call->args.in[0], &call->args.out);
  tn_box box = whole_output(call, &call->args.in[0]);
  for (int a = 0; a < box.rank; a++) box.axes[a].from = wide.strides[a];
  return add(boxes, box);
}

// A view's axes from the last to the first, joined where they can be. Both strides are its own.
static tn_box row_major_axes(const tn_view *view) {
  tn_box box = {.rank = view->rank};
  for (int a = 0; a < view->rank; a++)
    box.axes[view->rank - 1 - a] = (tn_box_axis){view->dims[a], view->strides[a], view->strides[a]};
  join_axes(&box);
  return box;
}

// Takes `size` off the front of the axes, and gives its stride.
static int64_t take(tn_box_axis **axis, int64_t size) {
  int64_t stride = (*axis)->to;
  (*axis)->to *= size;
  (*axis)->size /= size;
  *axis += (*axis)->size == 1;
  return stride;
}

// Cuts the axes of both sides until they are the same.
static bool add_reshape(const tn_call *call, tn_boxes *boxes) {
  tn_box box = {.source = &call->args.in[0]};
  tn_box output = row_major_axes(&call->args.out), input = row_major_axes(box.source);
  for (tn_box_axis *to = output.axes, *from = input.axes; to < output.axes + output.rank;) {
    int64_t size = tn_min(to->size, from->size);
    if (to->size % size || from->size % size) return false;
    box.axes[box.rank++] = (tn_box_axis){size, take(&to, size), take(&from, size)};
  }
  return add(boxes, box);
}

static tn_box filled(const tn_call *call, tn_box box) {
  const tn_view *fill = &call->args.in[2];
  box.source = call->args.input_count > 2 && fill->type ? fill : NULL;
  box.from = 0;
  for (int a = 0; a < box.rank; a++) box.axes[a].from = 0;
  return box;
}

// Cuts a box along an axis into what lies before, within and after the input. The parts that are
// filled are `finished`, and the others go on to the next axis.
static bool cut_padded(const tn_call *call, const tn_box *box, int axis, tn_boxes *unfinished,
                       tn_boxes *finished) {
  static const int steps[] = {[TN_PAD_REFLECT] = -1, [TN_PAD_EDGE] = 0, [TN_PAD_WRAP] = 1};
  const tn_pad_params *p = call->params;
  int64_t before = p->before[axis], kept = p->kept[axis], stride = call->args.in[0].strides[axis];
  // For CenterCropPad, what is kept may begin before the output and end after it.
  int64_t end = box->axes[axis].size;
  int64_t cuts[] = {0, tn_clamp(before, 0, end), tn_clamp(before + kept, 0, end), end};
  for (int i = 0; i < 3 && kept > 0; i++) {
    tn_box part = *box;
    int64_t size = part.axes[axis].size = cuts[i + 1] - cuts[i];
    part.to += cuts[i] * part.axes[axis].to;
    bool is_padding = i != 1;
    if (!size) continue;
    if (is_padding && p->mode == TN_PAD_CONSTANT) {
      if (!add(finished, filled(call, part))) return false;
      continue;
    }
    bool turns_again = is_padding && p->mode != TN_PAD_EDGE && size >= kept;
    if (turns_again || unfinished->count == TN_MOST_BOXES) return false;
    int64_t first = is_padding ? tn_pad_source(p->mode, cuts[i] - before, kept) : cuts[i] - before;
    part.from += (p->first[axis] + first) * stride;
    part.axes[axis].from = (is_padding ? steps[p->mode] : 1) * stride;
    unfinished->items[unfinished->count++] = part;
  }
  return kept > 0;
}

static bool add_pad(const tn_call *call, tn_boxes *boxes) {
  tn_boxes parts = {1, {whole_output(call, &call->args.in[0])}};
  boxes->fill = ((const tn_pad_params *)call->params)->fill;
  for (int axis = 0; axis < call->args.out.rank; axis++) {
    tn_boxes next = {0};
    for (int i = 0; i < parts.count; i++)
      if (!cut_padded(call, &parts.items[i], axis, &next, boxes)) return false;
    parts = next;
  }
  for (int i = 0; i < parts.count; i++)
    if (!add(boxes, parts.items[i])) return false;
  return true;
}

typedef bool (*adder)(const tn_call *call, tn_boxes *boxes);

static adder adder_for(const tn_op *op) {
  if (op->kind == TN_OP_RESHAPES) return add_reshape;
  if (op->kind == TN_OP_TRANSPOSES) return add_transpose;
  if (op->portable.run == tn_op_slice.portable.run) return add_slice;
  if (op->portable.run == tn_op_pad.portable.run) return add_pad;
  return op == &tn_op_concat ? add_concat : op == &tn_op_expand ? add_expand : NULL;
}

bool tn_op_moves_boxes(const tn_op *op) { return adder_for(op) != NULL; }

bool tn_boxes_of_call(const tn_call *call, tn_boxes *out_boxes) {
  adder add_all = adder_for(call->op);
  out_boxes->count = 0;
  out_boxes->fill = 0;
  return add_all && add_all(call, out_boxes);
}
