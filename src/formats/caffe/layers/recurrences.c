// LSTM and RNN. Their second bottom may restart a sequence at any step, which ONNX's recurrent
// operators cannot, so they are unrolled, as in Caffe. Bottoms are [steps,streams,...].
#include "formats/caffe/lower.h"

enum { MOST_STEPS = 4096, HIDDEN = 0, CELL = 1 };

typedef struct {
  int state_count;
  int64_t steps, size;
  tn_value *driven;    // What the input adds to the gates, at all steps.
  tn_value *feedback;  // The weights of the hidden state.
  tn_value *states[2];
} recurrence;

static tn_value *take_matrix(tn_lowering *l, int64_t rows, tn_dim columns) {
  return TN_EMIT(l->rw, "Transpose", TN_LOWER_BLOB(l, "weight_filler", tn_dim_of(rows), columns));
}

// The product of all that follows the first `kept` axes with the next blob.
static tn_value *emit_product(tn_lowering *l, tn_value *x, int kept, int64_t outputs) {
  tn_rewriter *rw = l->rw;
  tn_dim depth = tn_dim_product(&rw->graph->algebra, x->info.dims + kept, x->info.rank - kept);
  tn_value *shape = kept == 1 ? TN_EMIT_INTS(rw, 0, -1) : TN_EMIT_INTS(rw, 0, 0, -1);
  tn_value *rows = TN_EMIT(rw, "Reshape", x, shape);
  return TN_EMIT(rw, "MatMul", rows, take_matrix(l, outputs, depth));
}

static tn_status check_form(tn_lowering *l, const recurrence *r, int exposed) {
  int optional = l->bottom_count - 2 - exposed;
  if (!r->size) return tn_error(TN_INVALID_FORMAT, "num_output is missing");
  if (optional < 0 || optional > 1 || l->top_count != 1 + exposed)
    return tn_error(TN_INVALID_FORMAT, "it needs %d or %d bottoms, and %d tops", 2 + exposed,
                    3 + exposed, 1 + exposed);
  const tn_info *x = &l->x->info;
  TN_TRY(TN_CHECK_OPERAND(&tn_lower_bottom(l, 1)->info, "the second bottom", TN_FLOAT32, x->dims[0],
                          x->dims[1]));
  if (optional) TN_TRY(tn_lower_check_rank(l, 2, 1, TN_MAX_RANK));
  if (!tn_dim_known(x->dims[0]))
    return tn_error(
        TN_INVALID_ARGUMENT,
        "its number of steps must be known, so the inputs' shapes must be given (--shape)");
  if (r->steps < 1 || r->steps > MOST_STEPS - l->net->unrolled_steps)
    return tn_error(TN_UNSUPPORTED,
                    "it has %" PRId64 " steps, but the limit on recurrent steps is 1 to %d in all",
                    r->steps, MOST_STEPS);
  l->net->unrolled_steps += r->steps;
  l->net->needs_fixed_sizes = true;
  return NULL;
}

static tn_status begin(tn_lowering *l, int state_count, int gate_count, recurrence *r) {
  tn_rewriter *rw = l->rw;
  TN_TRY(tn_lower_check_rank(l, 0, 2, TN_MAX_RANK));
  *r = (recurrence){state_count, l->x->info.dims[0].value,
                    tn_fields_size(l->param, "num_output", 1, 0)};
  int exposed = tn_fields_bool(l->param, "expose_hidden", false) ? state_count : 0;
  TN_TRY(check_form(l, r, exposed));
  int64_t gates = gate_count * r->size;
  r->driven = emit_product(l, l->x, 2, gates);
  r->driven = TN_EMIT(rw, "Add", r->driven, TN_LOWER_BLOB(l, "bias_filler", tn_dim_of(gates)));
  // A third bottom is an input that is the same at every step.
  if (l->bottom_count - exposed > 2)
    r->driven = TN_EMIT(rw, "Add", r->driven, emit_product(l, tn_lower_bottom(l, 2), 1, gates));
  r->feedback = take_matrix(l, gates, tn_dim_of(r->size));
  tn_value *shape = TN_EMIT_CONCAT(rw, 0, TN_EMIT_INTS(rw, 1), tn_emit_sizes(rw, l->x, 1, 2),
                                   TN_EMIT_INTS(rw, r->size));
  for (int i = 0; i < state_count; i++)
    r->states[i] = exposed ? tn_lower_bottom(l, l->bottom_count - exposed + i)
                           : TN_EMIT(rw, "Expand", tn_lower_real(l, 0), shape);
  return NULL;
}

// Its gates are in the order input, forget, output and candidate.
static void lstm_step(tn_lowering *l, recurrence *r, tn_value *sums, tn_value *goes_on) {
  tn_rewriter *rw = l->rw;
  tn_value *gates[4];
  for (int i = 0; i < 4; i++)
    gates[i] = TN_EMIT(rw, i < 3 ? "Sigmoid" : "Tanh",
                       tn_lower_slice(l, sums, 2, i * r->size, (i + 1) * r->size));
  tn_value *kept = TN_EMIT(rw, "Mul", TN_EMIT(rw, "Mul", gates[1], goes_on), r->states[CELL]);
  r->states[CELL] = TN_EMIT(rw, "Add", kept, TN_EMIT(rw, "Mul", gates[0], gates[3]));
  r->states[HIDDEN] = TN_EMIT(rw, "Mul", gates[2], TN_EMIT(rw, "Tanh", r->states[CELL]));
}

// Gives the first top the hidden states of all steps, and any others the last states.
static tn_status unroll(tn_lowering *l, recurrence *r) {
  tn_rewriter *rw = l->rw;
  tn_value **hidden, *markers = tn_lower_widen(l, tn_lower_bottom(l, 1), 3);
  TN_TRY(TN_REGION_ALLOC(&l->net->region, hidden, (size_t)r->steps));
  for (int64_t t = 0; t < r->steps; t++) {
    tn_value *goes_on = tn_lower_slice(l, markers, 0, t, t + 1);
    tn_value *fed =
        TN_EMIT(rw, "MatMul", TN_EMIT(rw, "Mul", r->states[HIDDEN], goes_on), r->feedback);
    tn_value *sums = TN_EMIT(rw, "Add", fed, tn_lower_slice(l, r->driven, 0, t, t + 1));
    if (r->state_count > CELL)
      lstm_step(l, r, sums, goes_on);
    else
      r->states[HIDDEN] = TN_EMIT(rw, "Tanh", sums);
    hidden[t] = r->states[HIDDEN];
  }
  *l->tops = tn_emit(rw, "Concat", TN_ATTRIBUTES(TN_INT("axis", 0)), hidden, (int)r->steps);
  for (int i = 1; i < l->top_count; i++) l->tops[i] = r->states[i - 1];
  return NULL;
}

static tn_status lstm(tn_lowering *l) {
  recurrence r;
  TN_TRY(begin(l, 2, 4, &r));
  return unroll(l, &r);
}

static tn_status rnn(tn_lowering *l) {
  recurrence r;
  TN_TRY(begin(l, 1, 1, &r));
  TN_TRY(unroll(l, &r));
  tn_value *sums = TN_EMIT(l->rw, "MatMul", *l->tops, take_matrix(l, r.size, tn_dim_of(r.size)));
  sums = TN_EMIT(l->rw, "Add", sums, TN_LOWER_BLOB(l, "bias_filler", tn_dim_of(r.size)));
  *l->tops = TN_EMIT(l->rw, "Tanh", sums);
  return NULL;
}

#define RECURRENT                                                                     \
  "recurrent_param", "num_output expose_hidden weight_filler bias_filler debug_info", \
      .least_bottoms = 2

const tn_caffe_type tn_caffe_recurrences[] = {
    {"LSTM", lstm, RECURRENT, .most_bottoms = 5, .most_tops = 3},
    {"RNN", rnn, RECURRENT, .most_bottoms = 4, .most_tops = 2},
    {0},
};
