// DFT, as a few passes of a fast transform. The graph fixes how many there are, and each plan
// divides the length's prime factors among them, so the length may be dynamic.
#include "ops/emit.h"
#include "ops/signal/dft.kernel.h"
#include "ops/signal/signal.h"

enum { SIGNAL, LENGTH, AXIS };
enum { MOST_PASSES = 4, GOOD_RADIX = 32, MOST_LENGTH = INT32_MAX };

// Gives each factor, from the largest down, to the pass with the least radix so far.
static void choose_radices(int64_t length, int passes, int64_t radices[MOST_PASSES]) {
  int64_t factors[32];
  int count = 0;
  for (int64_t factor = 2; factor * factor <= length; factor++)
    for (; length % factor == 0; length /= factor) factors[count++] = factor;
  factors[count++] = length;
  for (int i = 0; i < MOST_PASSES; i++) radices[i] = 1;
  while (count--) {
    int least = 0;
    for (int i = 1; i < passes; i++)
      if (radices[i] < radices[least]) least = i;
    radices[least] *= factors[count];
  }
}

static tn_status plan_pass(tn_infer *in, int64_t length, int pass, int passes) {
  if (length < 1)
    return tn_error(TN_INVALID_FORMAT, "input %s is too short to transform",
                    tn_infer_phrase(in, SIGNAL).text);
  if (length > MOST_LENGTH)
    return tn_error(TN_UNSUPPORTED, "the length is %" PRId64 ", but the limit is %d", length,
                    MOST_LENGTH);
  tn_fourier_params *p = in->params;
  int64_t radices[MOST_PASSES];
  choose_radices(length, passes, radices);
  p->length = length;
  p->radix = radices[pass];
  p->done = 1;
  for (int i = 0; i < pass; i++) p->done *= radices[i];
  p->scale = p->is_inverse && pass == passes - 1 ? 1 / (double)length : 1;
  return NULL;
}

// Gives -1 for an axis that is not known yet.
static tn_status read_axis(tn_infer *in, int *out_axis) {
  int rank = in->out->rank;
  tn_dim axis = tn_dim_of(in->node->op == &tn_op_dft_17 ? tn_node_int(in->node, "axis", 1) : -2);
  *out_axis = -1;
  TN_TRY(tn_signal_integer(in, AXIS, "axis", -rank, &axis));
  if (!tn_dim_known(axis)) return NULL;
  TN_TRY(tn_infer_axis(axis.value, rank, out_axis));
  if (*out_axis < rank - 1) return NULL;
  return tn_error(
      TN_INVALID_FORMAT,
      "the last axis of input %s holds the parts of a number, and cannot be transformed",
      tn_infer_phrase(in, SIGNAL).text);
}

// To this rule, a DFT is a transform in one pass.
static tn_status fourier_infer(tn_infer *in) {
  tn_fourier_params *p = in->params;
  tn_info *out = in->out;
  int pass = (int)tn_node_int(in->node, "pass", 0), passes = (int)tn_node_int(in->node, "of", 1);
  bool is_onesided = tn_node_int(in->node, "onesided", 0), is_last = pass == passes - 1;
  TN_TRY(tn_infer_check_rank(in, SIGNAL, 2, TN_MAX_RANK));
  TN_TRY(tn_signal_check_parts(in));
  TN_TRY(read_axis(in, &p->axis));
  p->rank = out->rank;
  p->is_inverse = tn_node_int(in->node, "inverse", 0) != 0;
  p->mirrors = is_onesided && p->is_inverse && pass == 0;

  tn_dim length = p->axis < 0 ? tn_dim_unknown(in->algebra) : out->dims[p->axis];
  if (p->mirrors)
    length = tn_dim_sub(in->algebra, tn_dim_add(in->algebra, length, length), tn_dim_of(2));
  TN_TRY(tn_signal_integer(in, LENGTH, "dft_length", 1, &length));
  if (p->axis < 0)
    tn_infer_unknown(in, out->rank);
  else
    out->dims[p->axis] =
        is_onesided && is_last && !p->is_inverse ? tn_signal_bins(in, length) : length;
  out->dims[out->rank - 1] = tn_dim_of(is_onesided && is_last && p->is_inverse ? 1 : 2);
  out->type = (tn_type)tn_node_int(in->node, "to", out->type);
  return tn_dim_known(length) ? plan_pass(in, length.value, pass, passes) : NULL;
}

static void fourier_rows(const void *params, tn_shape *work) {
  work->dims[((const tn_fourier_params *)params)->rank - 1] = 1;
}

const tn_op tn_op_fourier_pass = {
    .name = "FourierPass",
    .is_internal = true,
    .min_inputs = 1,
    .max_inputs = 3,
    .types = TN_FLOATS,
    .attributes = "inverse:i of:i onesided:i pass:i to:i",
    .shape_inputs = 1 << LENGTH | 1 << AXIS,
    .infer = fourier_infer,
    TN_PARAMS(tn_fourier_params),
    TN_PORTABLE(tn_fourier_pass_kernel, "signal/dft.kernel.h"),
    .rows = fourier_rows,
};

// `length` is 0 if it is not known.
static int count_passes(int64_t length) {
  int passes = 1;
  for (int64_t reach = GOOD_RADIX; reach < length && passes < MOST_PASSES; reach *= GOOD_RADIX)
    passes++;
  return length ? passes : MOST_PASSES;
}

static tn_status dft_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  const tn_fourier_params *p = node->params;
  tn_value *x = tn_node_input(node, SIGNAL);
  tn_value *axis = p->axis < 0 ? tn_node_input(node, AXIS) : TN_EMIT_INTS(rw, p->axis);
  tn_type type = x->info.type;
  int passes = count_passes(p->length);
  // The first pass cuts or pads its input to the length, which the others then find there.
  for (int pass = 0; pass < passes; pass++)
    x = TN_EMIT_WITH(rw, tn_op_fourier_pass.name,
                     TN_ATTRIBUTES(TN_INT("pass", pass), TN_INT("of", passes),
                                   TN_INT("to", pass == passes - 1 ? type : TN_FLOAT64),
                                   TN_INT("inverse", p->is_inverse),
                                   TN_INT("onesided", tn_node_int(node, "onesided", 0))),
                     x, pass ? NULL : tn_node_input(node, LENGTH), axis);
  results[0] = x;
  return NULL;
}

#define DFT                                                                   \
  .name = "DFT", .min_inputs = 1, .types = TN_FLOATS, .infer = fourier_infer, \
  TN_PARAMS(tn_fourier_params), .expand = dft_expand

const tn_op tn_op_dft_17 = {
    .since = 17, .max_inputs = 2, .attributes = "axis:i inverse:i onesided:i", DFT};
const tn_op tn_op_dft = {.since = 20, .max_inputs = 3, .attributes = "inverse:i onesided:i", DFT};
