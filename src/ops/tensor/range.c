#include "ops/tensor/range.kernel.h"
#include "ops/tensor/rules.h"

enum { START, LIMIT, DELTA, INPUTS };

static tn_status refuse_endless(void) {
  return tn_error(TN_INVALID_FORMAT, "its range has no end");
}

static tn_status count_reals(tn_infer *in) {
  tn_range_params *p = in->params;
  double given[INPUTS];
  for (int i = 0; i < INPUTS; i++) {
    const tn_tensor *scalar = tn_infer_input(in, i)->constant;
    if (!scalar) return NULL;
    given[i] = tn_get_real(scalar->type, scalar->data, 0);
  }
  double span = given[LIMIT] - given[START];
  // As ONNX Runtime rounds it, which decides whether an element next to the limit is included.
  if (in->out->type == TN_FLOAT32) span = (float)span;
  double count = ceil(span / given[DELTA]);
  if (given[DELTA] == 0 || !(count < (double)TN_LONGEST_AXIS)) return refuse_endless();
  p->real_start = given[START];
  p->real_delta = given[DELTA];
  in->out->dims[0] = tn_dim_of((int64_t)fmax(count, 0));
  return NULL;
}

static tn_status carry_integers(tn_infer *in, tn_dim start, tn_dim delta) {
  int64_t count = tn_info_count(in->out);
  if (count < 0 || count > TN_MAX_RANK || !tn_type_in(in->out->type, TN_CARRIED)) return NULL;
  tn_ints elements = {.count = (int)count};
  for (int i = 0; i < count; i++)
    elements.items[i] = i ? tn_dim_add(in->algebra, elements.items[i - 1], delta) : start;
  return tn_infer_carry(in, &elements);
}

static tn_status count_integers(tn_infer *in) {
  tn_range_params *p = in->params;
  tn_dim given[INPUTS];
  for (int i = 0; i < INPUTS; i++)
    given[i] = tn_long_list_item(in, &(tn_long_list){.input = tn_infer_input(in, i)}, 0);
  if (!tn_dim_known(given[DELTA])) return NULL;
  p->start = given[START].value;
  p->delta = given[DELTA].value;
  if (!p->delta) return refuse_endless();
  in->out->dims[0] = p->delta > 0 ? tn_dim_steps(in->algebra, given[START], given[LIMIT], p->delta)
                                  : tn_dim_steps(in->algebra, given[LIMIT], given[START],
                                                 -tn_max(p->delta, -INT64_MAX));
  return carry_integers(in, given[START], given[DELTA]);
}

static tn_status range_infer(tn_infer *in) {
  for (int i = 0; i < INPUTS; i++) {
    TN_TRY(tn_infer_check_type(in, i));
    TN_TRY(tn_infer_check_single(in, i, TN_ANY_TYPE));
  }
  tn_infer_unknown(in, 1);
  return tn_is_real(in->out->type) ? count_reals(in) : count_integers(in);
}

const tn_op tn_op_range = {
    .name = "Range",
    .since = 11,
    .min_inputs = INPUTS,
    .max_inputs = INPUTS,
    .types = TN_FLOATS | TN_SIGNED,
    .shape_inputs = (1 << INPUTS) - 1,
    .takes_program = true,
    .infer = range_infer,
    TN_PARAMS(tn_range_params),
    TN_PORTABLE(tn_range_kernel, "tensor/range.kernel.h"),
};
