#include "ops/tensor/rules.h"

#include "ops/call.h"

// The operator's own kernel does the moving, on tensors that hold places in a table of the
// elements.
tn_status tn_carry_moved(tn_infer *in, unsigned moved) {
  const tn_op *op = in->node->op;
  int64_t count = tn_info_count(in->out);
  int input_count = tn_node_own_inputs(in->node);
  if (!tn_type_in(in->out->type, TN_CARRIED) || count < 0 || count > TN_MAX_RANK ||
      input_count > TN_KERNEL_INPUTS)
    return NULL;
  tn_dim table[1 + TN_KERNEL_INPUTS * TN_MAX_RANK] = {tn_dim_of(0)};
  int64_t inputs[TN_KERNEL_INPUTS][TN_MAX_RANK], places[TN_MAX_RANK], used = 1;
  tn_fault fault = {0};
  tn_shape shape = tn_info_shape(in->out);
  tn_call call = {.op = op,
                  .params = in->params,
                  .args = {.out = tn_view_dense(TN_INT64, &shape, places),
                           .input_count = input_count,
                           .reporter = {&fault, 0}}};
  tn_ints elements;
  for (int i = 0; i < input_count; i++) {
    const tn_info *input = tn_infer_input(in, i);
    bool is_moved = moved >> i & 1;
    if (!input) continue;
    if (!tn_info_elements(input, &elements) || !(is_moved || tn_ints_are_known(&elements)))
      return NULL;
    for (int j = 0; j < elements.count; j++) {
      inputs[i][j] = is_moved ? used : elements.items[j].value;
      table[used++] = elements.items[j];
    }
    shape = tn_info_shape(input);
    call.args.in[i] = tn_view_dense(TN_INT64, &shape, inputs[i]);
  }
  tn_call_run(&call, NULL);
  if (fault.kind) return NULL;  // Whoever computes the node reports it.
  elements.count = (int)count;
  for (int i = 0; i < count; i++) elements.items[i] = table[places[i]];
  return tn_infer_carry(in, &elements);
}

tn_status tn_infer_long_list(const tn_infer *in, const char *name, int input,
                             tn_long_list *out_list) {
  const tn_attribute *attribute = tn_node_attribute(in->node, name);
  const tn_info *info = tn_infer_input(in, input);
  *out_list = (tn_long_list){.input = info};
  if (attribute) {
    *out_list = (tn_long_list){.count = (int64_t)attribute->count, .attribute = attribute->ints};
    return NULL;
  }
  if (!info) return tn_error(TN_INVALID_FORMAT, "'%s' is missing", name);
  out_list->count = tn_info_count(info);
  return tn_infer_check_type_in(in, input, TN_INDICES);
}

tn_dim tn_long_list_item(tn_infer *in, const tn_long_list *list, int64_t index) {
  const tn_info *input = list->input;
  if (!input) return tn_dim_of(list->attribute[index]);
  if (input->constant) return tn_dim_of(tn_get_int(input->type, input->constant->data, index));
  return input->elements ? input->elements[index] : tn_dim_unknown(in->algebra);
}

tn_status tn_infer_check_per_batch(const tn_infer *in, int index, int batch_axis) {
  TN_TRY(tn_infer_check_rank(in, index, 1, 1));
  if (!tn_dim_differ(tn_infer_input(in, index)->dims[0], tn_infer_input(in, 0)->dims[batch_axis]))
    return tn_infer_check_type_in(in, index, TN_INDICES);
  return tn_error(TN_INVALID_FORMAT, "input %s must be as long as axis %d of input %s",
                  tn_infer_phrase(in, index).text, batch_axis, tn_infer_phrase(in, 0).text);
}
