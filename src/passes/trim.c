// Takes out nodes that exporters leave, and that would each cost a pass over a tensor.
#include "ops/emit.h"
#include "ops/image/window.h"
#include "ops/tensor/pad.kernel.h"
#include "ops/tensor/slice.kernel.h"
#include "passes/passes.h"

static bool is_all_zeros(const tn_tensor *list) {
  for (int64_t i = list ? tn_shape_count(&list->shape) : 0; i--;)
    if (tn_get_int(list->type, list->data, i)) return false;
  return list != NULL;
}

// Given that its output has the shape of its input.
static bool changes_nothing(const tn_node *node) {
  if (node->op == &tn_op_pad) return is_all_zeros(tn_node_input(node, 1)->info.constant);
  if (node->op == &tn_op_slice || node->op == &tn_op_slice_1) {
    for (int axis = 0; axis < tn_node_output(node)->info.rank; axis++)
      if (((const tn_slice_params *)node->params)->steps[axis] != 1) return false;
    return true;
  }
  if (node->op != &tn_op_average_pool && node->op != &tn_op_max_pool) return false;
  const tn_window *window = node->params;
  for (int i = 0; i < TN_WINDOW_AXES; i++)
    if (window->taps[i] > 1 || window->strides[i] > 1) return false;
  return true;
}

tn_status tn_idle_rule(tn_rewriter *rw, tn_node *node) {
  tn_value *input = tn_node_input(node, 0);
  if (input && node->output_count == 1 && !tn_node_output(node)->is_output &&
      tn_info_same_shape(&input->info, &tn_node_output(node)->info) && changes_nothing(node))
    tn_rewriter_replace(rw, input);
  return NULL;
}

static bool fills_with_zeros(const tn_node *pad) {
  const tn_pad_params *p = pad->params;
  const tn_value *fill = tn_node_input(pad, 2);
  const tn_tensor *given = fill ? fill->info.constant : NULL;
  if (p->mode != TN_PAD_CONSTANT || (fill && !given)) return false;
  return (given ? tn_get_real(given->type, given->data, 0) : p->fill) == 0;
}

// Adds a Pad's borders to a window's. False unless they are known, and only widen the image.
static bool add_borders(const tn_node *pad, int rank, int64_t *pads) {
  enum { WIDEST = 64 };
  const tn_attribute *listed = tn_node_attribute(pad, "pads");
  const tn_tensor *given = listed ? NULL : tn_node_input(pad, 1)->info.constant;
  if ((!listed && !given) || tn_node_input(pad, 3)) return false;
  for (int i = 0; i < 2 * rank; i++) {
    int64_t border = listed ? listed->ints[i] : tn_get_int(given->type, given->data, i);
    if (border < 0 || border > (i % rank < 2 ? 0 : WIDEST)) return false;
    if (i % rank < 2) continue;
    int64_t *sum = &pads[i / rank * (rank - 2) + i % rank - 2];
    if ((*sum += border) > WIDEST) return false;
  }
  return true;
}

tn_status tn_padding_rule(tn_rewriter *rw, tn_node *node) {
  if (node->op != &tn_op_conv) return NULL;
  const tn_node *pad = tn_node_input(node, 0)->producer;
  const tn_window *w = node->params;
  if (!pad || (pad->op != &tn_op_pad && pad->op != &tn_op_pad_2) || !fills_with_zeros(pad) ||
      strncmp(tn_node_string(node, "auto_pad", ""), "SAME", 4) == 0)
    return NULL;
  int axes = tn_node_output(node)->info.rank - 2;
  int64_t pads[2 * TN_WINDOW_AXES] = {0};
  for (int i = 0; i < axes; i++) pads[i] = w->pads_before[i], pads[axes + i] = w->pads_after[i];
  if (!add_borders(pad, axes + 2, pads)) return NULL;
  const tn_attribute *attributes =
      TN_ATTRIBUTES(TN_INTS("pads", pads, 2 * axes), TN_INTS("kernel_shape", w->taps, axes),
                    TN_INTS("strides", w->strides, axes), TN_INTS("dilations", w->dilations, axes),
                    TN_INT("group", w->groups));
  tn_rewriter_replace(rw, TN_EMIT_WITH(rw, "Conv", attributes, tn_node_input(pad, 0),
                                       tn_node_input(node, 1), tn_node_input(node, 2)));
  return NULL;
}
