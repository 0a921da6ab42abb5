#include "passes/merge/layers.h"

#include "ops/image/window.h"
#include "ops/program.h"
#include "passes/keep.h"

// False unless the second and third arguments are single numbers, or are not taken.
static bool read_numbers(const tn_node *node, float numbers[2]) {
  tn_instruction instruction = tn_instruction_of_node(node);
  for (int i = 0; i < 2; i++) {
    const tn_value *input = tn_node_input(node, 1 + i);
    if (input &&
        (!input->info.constant || tn_info_count(&input->info) != 1 || input->info.rank > 1))
      return false;
    numbers[i] = (float)(input ? tn_get_real(input->info.type, input->info.constant->data, 0)
                               : instruction.arguments[1 + i].literal);
  }
  return true;
}

static bool read_function(const tn_node *node, tn_activation *f) {
  float numbers[2];
  if (!node || node->keeps || !node->op->scalar || !read_numbers(node, numbers)) return false;
  const tn_op *op = node->op;
  *f = (tn_activation){.is_sigmoid = TN_OP_IS(op, &tn_op_sigmoid, &tn_op_swish),
                       .is_factor = TN_OP_IS(op, &tn_op_swish, &tn_op_hard_swish),
                       .scale = 1,
                       .high = 1};
  if (op == &tn_op_relu) {
    f->high = INFINITY;
  } else if (op == &tn_op_clip) {
    f->low = numbers[0], f->high = numbers[1];
  } else if (op == &tn_op_hard_sigmoid || op == &tn_op_swish) {
    f->scale = numbers[0], f->shift = numbers[1];
  } else if (op == &tn_op_hard_swish) {
    f->scale = 1.0f / 6, f->shift = 0.5f;
  } else {
    return op == &tn_op_sigmoid;
  }
  return true;
}

static bool is_read_only_by(const tn_value *value, const tn_node *one, const tn_node *other) {
  TN_EACH_USE(use, value) {
    if (use->node != one && use->node != other) return false;
  }
  return !value->is_output;
}

tn_value *tn_match_activation(const tn_value *result, tn_activation *out_activation) {
  const tn_node *node = result->producer;
  if (read_function(node, out_activation))
    return tn_value_sole_user(tn_node_input(node, 0)) ? tn_node_input(node, 0) : NULL;
  for (int side = 0; node && node->op == &tn_op_mul && !node->keeps && side < 2; side++) {
    tn_value *x = tn_node_input(node, side), *factor = tn_node_input(node, !side);
    if (!read_function(factor->producer, out_activation) || out_activation->is_factor ||
        tn_node_input(factor->producer, 0) != x || !tn_value_sole_user(factor) ||
        !is_read_only_by(x, node, factor->producer))
      continue;
    out_activation->is_factor = true;
    return x;
  }
  return NULL;
}

tn_node *tn_private_producer(const tn_value *value, const tn_op *op, const tn_node *reader) {
  tn_node *producer = op ? tn_value_producer_if(value, op) : value->producer;
  return producer && !producer->keeps && tn_value_sole_user(value) == reader ? producer : NULL;
}

double tn_single_number(const tn_value *value, const tn_value *beside) {
  const tn_tensor *constant = value->info.constant;
  if (!constant || tn_info_count(&value->info) != 1 || value->info.rank > beside->info.rank)
    return NAN;
  return tn_get_real(constant->type, constant->data, 0);
}

tn_value *tn_match_factor(const tn_node *node, double *out_factor) {
  if (node->op != &tn_op_mul && node->op != &tn_op_div) return NULL;
  int side = node->op == &tn_op_mul && tn_node_input(node, 0)->info.constant;
  tn_value *x = tn_node_input(node, side);
  double number = tn_single_number(tn_node_input(node, !side), x);
  *out_factor = node->op == &tn_op_mul ? number : 1 / number;
  return *out_factor > 0 && isfinite(*out_factor) ? x : NULL;
}

bool tn_node_converts_reals(const tn_node *node) {
  const unsigned types = 1 << TN_FLOAT32 | 1 << TN_FLOAT16;
  return node->op == &tn_op_cast && tn_type_in(tn_node_input(node, 0)->info.type, types) &&
         tn_type_in(tn_node_output(node)->info.type, types);
}

bool tn_node_is_slice(const tn_node *node) {
  for (int i = 1; i < node->input_count; i++)
    if (tn_node_input(node, i) && !tn_node_input(node, i)->info.constant) return false;
  return TN_OP_IS(node->op, &tn_op_slice, &tn_op_slice_1, &tn_op_split_part);
}

bool tn_multiplies_on_tensor_cores(const tn_abilities *abilities, tn_type type) {
  if (type == TN_FLOAT32) type = abilities->float32_as;
  return type == TN_FLOAT16 ? abilities->has_tensor_cores
                            : type == TN_FLOAT32 && abilities->has_tf32;
}

bool tn_conv_has_one_tap(const tn_node *conv) {
  const tn_window *w = conv->params;
  for (int i = 0; i < TN_WINDOW_AXES; i++)
    if (w->taps[i] > 1 || w->pads_before[i] || w->pads_after[i]) return false;
  return true;
}

bool tn_conv_is_pointwise(const tn_node *conv) {
  const tn_window *w = conv->params;
  for (int i = 0; i < TN_WINDOW_AXES; i++)
    if (w->strides[i] > 1) return false;
  return tn_conv_has_one_tap(conv) && w->groups == 1;
}

tn_value *tn_match_dense_layer(const tn_value *result, tn_dense_layer *out_layer) {
  const tn_node *node = result->producer;
  if (!node || node->keeps) return NULL;
  tn_value *biases = tn_node_input(node, 2);
  if (node->op == &tn_op_add) {
    int side = tn_node_input(node, 0)->info.constant != NULL;
    const tn_value *product = tn_node_input(node, side);
    biases = tn_node_input(node, !side);
    node = tn_value_sole_user(product) ? tn_value_producer_if(product, &tn_op_matmul) : NULL;
    if (!node || node->keeps || !tn_info_same_shape(&product->info, &result->info)) return NULL;
  }
  bool is_matmul = node->op == &tn_op_matmul && tn_node_input(node, 0)->info.rank >= 2;
  if (!is_matmul && (node->op != &tn_op_conv || !tn_conv_is_pointwise(node))) return NULL;
  tn_value *weights = tn_node_input(node, 1);
  const tn_tensor *known = weights->info.constant;
  if (!known || !known->bytes || (is_matmul && known->shape.rank != 2) ||
      !tn_type_in(known->type, 1 << TN_FLOAT32 | 1 << TN_FLOAT16))
    return NULL;
  const int64_t *dims = known->shape.dims;
  *out_layer = (tn_dense_layer){node, weights, biases, dims[!is_matmul], dims[is_matmul]};
  if (biases && (!biases->info.constant || tn_info_count(&biases->info) != out_layer->outputs ||
                 !tn_dim_is(tn_info_aligned_dim(&biases->info, 2, 1), out_layer->outputs)))
    return NULL;
  return tn_node_input(node, 0);
}

tn_value *tn_emit_biases(tn_rewriter *rw, tn_value *biases, const tn_value *weights,
                         int64_t count) {
  tn_tensor zeros = {0};
  if (biases || rw->failure) return biases;
  rw->failure =
      tn_tensor_create(weights->info.type, &(tn_shape){.rank = 1, .dims = {count}}, &zeros);
  return tn_rewriter_constant(rw, zeros);
}

tn_value *tn_emit_over_conv(tn_rewriter *rw, const tn_node *conv, const tn_op *op,
                            tn_attribute extra, tn_value *const *inputs, int count) {
  static const char *const names[] = {"auto_pad",     "dilations", "group",
                                      "kernel_shape", "pads",      "strides"};
  tn_attribute attributes[TN_COUNT(names) + 2] = {extra}, *next = attributes + 1;
  for (size_t i = 0; i < TN_COUNT(names); i++) {
    const tn_attribute *given = tn_node_attribute(conv, names[i]);
    if (given) *next++ = *given;
  }
  return tn_emit(rw, op->name, attributes, inputs, count);
}
