#include "backends/cuda/tactics/epilogue.h"

bool tn_epilogue_fits(const tn_site *site) {
  const unsigned types = 1 << TN_FLOAT32 | 1 << TN_FLOAT16;
  const tn_info *output = &tn_node_output(site->node)->info;
  return output->rank >= 1 && output->rank <= TN_OUTER_AXES + 1 &&
         tn_type_in(output->type, types) && tn_program_uses_only(site->node->program, types);
}

// With room for a last tile or block that reaches past the end.
static const int64_t SMALL = INT32_MAX - (1 << 20);

static bool is_small(const tn_view *view) {
  return tn_view_span(view) < SMALL && tn_view_count(view) < SMALL;
}

bool tn_call_is_small(const tn_call *call) {
  bool small = is_small(&call->args.out);
  for (int i = 0; i < call->args.input_count; i++) small &= is_small(&call->args.in[i]);
  for (int i = 0; i < call->operand_count; i++) small &= is_small(&call->operands[i]);
  return small;
}

bool tn_sweep_is_small(const tn_sweep *sweep) {
  return sweep->size + sweep->pad_before + sweep->pad_after + sweep->stride < SMALL;
}

// Writes the template arguments of access.cuh: all that holds of a tensor for every shape.
static void add_access(tn_text *source, const tn_site *site, const tn_value *value,
                       const int *order) {
  const tn_info *info = &value->info, *output = &tn_node_output(site->node)->info;
  const tn_format *format = tn_site_format(site, value);
  int rank = output->rank, last = order[rank - 1];
  bool same_rows = true;
  for (int i = 0; i < rank - 1; i++)
    same_rows &= tn_dim_is(tn_info_aligned_dim(info, rank, order[i]), 1);
  bool even_rows = tn_info_same_shape(info, output) && tn_format_follows(format, info, order);

  tn_dim columns = tn_info_aligned_dim(info, rank, last);
  // Its rows need not be in the kernel's order.
  const int *own_order =
      info->rank && format->order[info->rank - 1] == last ? format->order : order;
  // A constant's allocation is rounded up, so its one row may be read in whole octets.
  bool aligned = tn_dim_same(columns, output->dims[last]) &&
                 ((same_rows && info->constant) ||
                  (info->rank == rank && tn_format_has_aligned_rows(format, info, own_order)));
  tn_text_add(source, "<%d, %s, %s>", format->type,
              same_rows   ? "ROWS_SAME"
              : even_rows ? "ROWS_EVEN"
                          : "ROWS_ANY",
              aligned                                             ? "COLUMNS_ALIGNED"
              : tn_dim_is(columns, 1)                             ? "COLUMNS_SAME"
              : info == output && format->order[rank - 1] == last ? "COLUMNS_ADJACENT"
                                                                  : "COLUMNS_ANY");
}

static void add_loads(tn_text *source, const tn_site *site, const tn_program *program,
                      const int *order) {
  tn_text_add(source,
              "DEVICE void load_operands(const tn_epilogue &e, u32 row, u32 column, "
              "Operands &operands) {\n");
  for (int i = 0, held = 0; i < site->node->operand_count; i++) {
    if (!tn_program_reads_operand(program, i)) continue;
    tn_text_add(source, "  load");
    add_access(source, site, tn_node_operand(site->node, i), order);
    tn_text_add(source, "(e, e.operands[%d], row, column, operands.x[%d]);\n", i, held++);
  }
  tn_text_add(source, "}\n");
}

static void add_program(tn_text *source, const tn_site *site, const tn_program *program) {
  tn_text_add(source,
              "DEVICE void run_program(const Operands &operands, float (&v)[LANES]) {\n"
              "  UNROLL for (int i = 0; i < LANES; i++) {\n  const float result = v[i];\n");
  for (int i = 0, held = 0; i < site->node->operand_count; i++)
    if (tn_program_reads_operand(program, i))
      tn_text_add(source, "  const float x%d = operands.x[%d][i];\n", i, held++);
  if (site->precision == TN_PRECISION_FP16 &&
      tn_site_format(site, tn_node_output(site->node))->type == TN_FLOAT16)
    tn_source_quick_program(source, program);
  else
    tn_source_program(source, program);
  tn_text_add(source, "  v[i] = value;\n  }\n}\n");
}

void tn_source_epilogue(tn_text *source, const tn_site *site, const tn_program *program,
                        const int *order, int lanes) {
  const tn_node *node = site->node;
  tn_source_begin_tuned(source);
  tn_source_define(source, "OUTER_AXES", tn_node_output(node)->info.rank - 1);
  tn_source_define(source, "LANES", lanes);
  tn_source_define(source, "OPERANDS", tn_program_operands(program));
  tn_text_add(source, "#define RESULT_ACCESS Access");
  add_access(source, site, tn_node_output(node), order);
  tn_text_add(source, "\n");
  tn_source_include(source, "access.cuh");
  add_loads(source, site, program, order);
  add_program(source, site, program);
}

tn_divisor tn_divisor_of(int64_t divisor) {
  uint32_t shift = 0;
  while ((int64_t)1 << shift < divisor) shift++;
  uint64_t excess = ((uint64_t)1 << shift) - (uint64_t)divisor;
  return (tn_divisor){(uint32_t)divisor, (uint32_t)((excess << 32) / (uint64_t)divisor + 1), shift};
}

tn_axis tn_axis_of(const tn_sweep *sweep) {
  return (tn_axis){(int)sweep->size, (int)sweep->stride, (int)sweep->pad_before,
                   (int)sweep->dilation, tn_divisor_of(sweep->out_size)};
}

tn_access tn_access_of_view(const tn_view *view, const int *order, int outer) {
  int last = order[view->rank - 1];
  tn_access access = {.data = view->data,
                      .pitch = (uint32_t)tn_view_row_pitch(view, last),
                      .column_stride = (uint32_t)view->strides[last]};
  for (int i = 0; i < outer; i++)
    access.row_strides[i] = (uint32_t)view->strides[order[outer - 1 - i]];
  return access;
}

void tn_divisors_of_view(const tn_view *view, const int *order, int outer,
                         tn_divisor out[TN_OUTER_AXES]) {
  for (int i = 0; i < TN_OUTER_AXES; i++)
    out[i] = tn_divisor_of(i < outer ? view->dims[order[outer - 1 - i]] : 1);
}

tn_epilogue tn_epilogue_of_call(const tn_call *call, const int *order) {
  const tn_view *out = &call->args.out;
  int outer = out->rank - 1;
  tn_epilogue e = {.columns = (uint32_t)out->dims[order[outer]],
                   .out = tn_access_of_view(out, order, outer)};
  e.rows = (uint32_t)(tn_view_count(out) / e.columns);
  tn_divisors_of_view(out, order, outer, e.outer);
  for (int i = 0; i < call->operand_count; i++)
    e.operands[i] = tn_access_of_view(&call->operands[i], order, outer);
  return e;
}
