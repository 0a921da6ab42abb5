#include "ops/infer.h"

#include "ops/program.h"

static const tn_info *info_of(const tn_infer *in, const tn_value *value) {
  return !value ? NULL : in->infos ? &in->infos[value->id] : &value->info;
}

const tn_info *tn_infer_input(const tn_infer *in, int index) {
  return info_of(in, tn_node_input(in->node, index));
}

tn_info *tn_infer_output(tn_infer *in, int index) {
  return index < in->node->output_count ? &in->node->outputs[index]->info : &in->absent;
}

static tn_phrase value_phrase(const tn_infer *in, const tn_value *value) {
  tn_phrase phrase = {""};
  if (*value->name) tn_phrase_add(&phrase, "'%.100s' ", value->name);
  tn_phrase_add(&phrase, "%s", tn_info_phrase(info_of(in, value)).text);
  return phrase;
}

tn_phrase tn_infer_phrase(const tn_infer *in, int index) {
  return value_phrase(in, tn_node_input(in->node, index));
}

bool tn_info_elements(const tn_info *info, tn_ints *out_elements) {
  int64_t count = tn_info_count(info);
  if (!tn_type_in(info->type, TN_CARRIED) || count < 0 || count > TN_MAX_RANK) return false;
  if (!info->constant && !info->elements) return false;
  *out_elements = (tn_ints){.count = (int)count, .given = true};
  for (int i = 0; i < count; i++)
    out_elements->items[i] = info->constant
                                 ? tn_dim_of(tn_get_int(info->type, info->constant->data, i))
                                 : info->elements[i];
  return true;
}

tn_status tn_infer_carry(tn_infer *in, const tn_ints *elements) {
  tn_dim *copy;
  TN_TRY(TN_REGION_ALLOC(in->region, copy, (size_t)elements->count));
  memcpy(copy, elements->items, (size_t)elements->count * sizeof *copy);
  in->out->elements = copy;
  return NULL;
}

tn_status tn_infer_ints(tn_infer *in, const char *name, int input, tn_ints *out_ints) {
  *out_ints = (tn_ints){0};
  const tn_attribute *attribute = name ? tn_node_attribute(in->node, name) : NULL;
  const tn_info *info = input >= 0 ? tn_infer_input(in, input) : NULL;
  if (!attribute && !info) return NULL;
  if (!attribute) TN_TRY(tn_infer_check_type_in(in, input, TN_INDICES));
  if (!attribute && tn_info_elements(info, out_ints)) return NULL;
  int64_t count = attribute ? (int64_t)attribute->count : tn_info_count(info);
  if (count < 0)
    return tn_error(TN_UNSUPPORTED, "the length of input %s must not be dynamic",
                    tn_infer_phrase(in, input).text);
  if (count > TN_MAX_RANK)
    return tn_error(TN_UNSUPPORTED, "%s has %" PRId64 " entries, but the limit on rank is %d",
                    attribute ? name : tn_infer_phrase(in, input).text, count, TN_MAX_RANK);
  *out_ints = (tn_ints){.count = (int)count, .given = true};
  for (int i = 0; i < count; i++)
    out_ints->items[i] = attribute ? tn_dim_of(attribute->ints[i]) : tn_dim_unknown(in->algebra);
  return NULL;
}

bool tn_ints_are_known(const tn_ints *ints) {
  for (int i = 0; i < ints->count; i++)
    if (!tn_dim_known(ints->items[i])) return false;
  return true;
}

void tn_infer_unknown(tn_infer *in, int rank) {
  in->out->rank = rank;
  for (int axis = 0; axis < rank; axis++) in->out->dims[axis] = tn_dim_unknown(in->algebra);
}

tn_status tn_infer_axis(int64_t axis, int rank, int *out_axis) {
  *out_axis = 0;
  if (axis < -rank || axis >= rank)
    return tn_error(TN_INVALID_FORMAT, "axis %" PRId64 " does not exist in a tensor of rank %d",
                    axis, rank);
  *out_axis = (int)(axis < 0 ? axis + rank : axis);
  return NULL;
}

tn_status tn_infer_axes(tn_infer *in, const char *name, int input, int rank, tn_ints *out_axes) {
  TN_TRY(tn_infer_ints(in, name, input, out_axes));
  if (out_axes->count > rank)
    return tn_error(TN_INVALID_FORMAT, "%d axes are listed for a tensor of rank %d",
                    out_axes->count, rank);
  bool seen[TN_MAX_RANK] = {0};
  for (int i = 0, axis; i < out_axes->count; i++) {
    if (!tn_dim_known(out_axes->items[i])) continue;
    TN_TRY(tn_infer_axis(out_axes->items[i].value, rank, &axis));
    if (seen[axis]) return tn_error(TN_INVALID_FORMAT, "axis %d is listed twice", axis);
    seen[axis] = true;
    out_axes->items[i] = tn_dim_of(axis);
  }
  return NULL;
}

tn_status tn_infer_choice(const tn_infer *in, const char *name, const char *const *choices,
                          int *out_choice) {
  const char *value = tn_node_string(in->node, name, choices[0]);
  for (*out_choice = 0; choices[*out_choice]; ++*out_choice)
    if (!*value || strcmp(choices[*out_choice], value) == 0) return NULL;
  tn_phrase list = {""};
  for (int i = 0; choices[i]; i++) tn_phrase_add(&list, "%s%s", i ? ", " : "", choices[i]);
  return tn_error(TN_UNSUPPORTED, "%s '%s' is not supported (these are: %s)", name, value,
                  list.text);
}

bool tn_infer_broadcast(tn_infer *in, tn_info *shape, const tn_info *other) {
  tn_info wide = {.type = shape->type, .rank = (int)tn_max(shape->rank, other->rank)};
  for (int axis = 0; axis < wide.rank; axis++)
    if (!tn_dim_broadcast(in->algebra, tn_info_aligned_dim(shape, wide.rank, axis),
                          tn_info_aligned_dim(other, wide.rank, axis), &wide.dims[axis]))
      return false;
  *shape = wide;
  return true;
}

static tn_status infer_operator(tn_infer *in) {
  const tn_op *op = in->node->op;
  const tn_info *first = tn_infer_input(in, 0);
  *in->out = first ? *first : (tn_info){0};
  in->out->constant = NULL;
  in->out->elements = NULL;
  if (op->params_size) memset(in->params, 0, op->params_size);
  bool takes_sequences = op->kind == TN_OP_DIRECTS || op == &tn_op_identity;
  for (int i = 0; i < in->node->input_count && !takes_sequences; i++)
    if (tn_infer_input(in, i) && tn_infer_input(in, i)->is_sequence)
      return tn_error(TN_INVALID_FORMAT, "input '%s' is a sequence, but must be a tensor",
                      tn_node_input(in->node, i)->name);
  if (first && !tn_type_in(first->type, op->types))
    return tn_error(TN_UNSUPPORTED, "input %s is %s, which this operator does not take",
                    tn_infer_phrase(in, 0).text, tn_type_name(first->type));
  for (int axis = 0; axis < in->out->rank; axis++)
    tn_dim_note_size(in->algebra, in->out->dims[axis]);
  return op->infer ? op->infer(in) : NULL;
}

// On failure, gives the instruction whose operands do not broadcast.
static tn_status infer_program(tn_infer *in, const tn_instruction **out_culprit) {
  const tn_program *program = in->node->program;
  in->out->elements = NULL;  // They were the operator's, not the program's.
  for (int i = 0; i < program->count; i++) {
    const tn_instruction *instruction = &program->instructions[i];
    for (int j = 0; j < TN_MAX_ARGUMENTS; j++) {
      if (instruction->arguments[j].source != TN_FROM_OPERAND) continue;
      const tn_value *operand = tn_node_operand(in->node, instruction->arguments[j].index);
      if (tn_infer_broadcast(in, in->out, info_of(in, operand))) continue;
      *out_culprit = instruction;
      return tn_error(TN_INVALID_FORMAT, "input %s does not broadcast with the other's shape %s",
                      value_phrase(in, operand).text, tn_info_phrase(in->out).text);
    }
    in->out->type = instruction->type;
  }
  return NULL;
}

static tn_status check_size(tn_infer *in) {
  if (in->algebra->overflowed) return tn_error(TN_INVALID_FORMAT, "a size overflows 63 bits");
  tn_shape shape = {.rank = in->out->rank};
  for (int axis = 0; axis < shape.rank; axis++) {
    shape.dims[axis] = tn_dim_known(in->out->dims[axis]) ? in->out->dims[axis].value : 1;
    if (shape.dims[axis] < 0)
      return tn_error(TN_INVALID_FORMAT, "its output would have the shape %s",
                      tn_info_phrase(in->out).text);
  }
  size_t bytes;
  return tn_status_recode(tn_shape_size(&shape, in->out->type, &bytes), TN_INVALID_ARGUMENT,
                          TN_INVALID_FORMAT);
}

static tn_status infer(tn_infer *in, const tn_instruction **out_culprit) {
  in->algebra->overflowed = false;
  tn_status status = infer_operator(in);
  if (!status && in->node->program) status = infer_program(in, out_culprit);
  if (!in->algebra->is_out_of_memory) return status ? status : check_size(in);
  return tn_status_first(tn_error(TN_OUT_OF_MEMORY, "there is no host memory to infer its shape"),
                         status);
}

tn_status tn_infer_node(tn_infer *in) {
  const tn_instruction *culprit = NULL;
  tn_status status = infer(in, &culprit);
  if (culprit)
    return tn_status_annotate(status, "node '%s' (%s)", culprit->label, culprit->op->name);
  return tn_status_annotate(status, "%s", tn_node_phrase(in->node).text);
}

tn_status tn_infer_rule(tn_rewriter *rw, tn_node *node) {
  tn_graph *graph = rw->graph;
  if (!node->params && node->op->params_size) {
    node->params = tn_region_calloc(&graph->region, 1, node->op->params_size);
    if (!node->params) return tn_out_of_memory(1, node->op->params_size);
  }
  tn_infer in = {.node = node,
                 .algebra = &graph->algebra,
                 .region = &graph->region,
                 .out = &tn_node_output(node)->info,
                 .params = node->params};
  const tn_instruction *culprit;
  return infer(&in, &culprit);
}
