// RNN, GRU and LSTM. One product projects the inputs of all time steps, and a Scan for each
// direction does the rest, so that both use the tuned kernels.
#include <strings.h>

#include "ops/emit.h"
#include "ops/infer.h"

enum { X, W, R, BIAS, LENGTHS, INITIAL_H, INITIAL_C, PEEPHOLES };

typedef struct {
  const char *name;
  int parameters;
  float alpha, beta;
} activation;

static const activation known_activations[] = {{"Relu"},
                                               {"Tanh"},
                                               {"Sigmoid"},
                                               {"Softsign"},
                                               {"Softplus"},
                                               {"Elu", 1, 1},
                                               {"LeakyRelu", 1, 0.01f},
                                               {"ThresholdedRelu", 1, 1},
                                               {"Affine", 2, 1},
                                               {"ScaledTanh", 2, 1, 1},
                                               {"HardSigmoid", 2, 0.2f, 0.5f}};

typedef struct {
  tn_rewriter *rw;
  const tn_node *node;
  int gates, states, directions, direction;
  int64_t hidden;
  bool is_batch_first;
  activation activations[2][3];  // By direction.
  // Of the present direction.
  tn_value *recurrence;  // [hidden, gates * hidden]
  tn_value *hidden_bias, *peepholes;
} layer;

static float next_parameter(const tn_node *node, const char *name, size_t *used, float fallback) {
  const tn_attribute *list = tn_node_attribute(node, name);
  return list && *used < list->count ? list->floats[(*used)++] : fallback;
}

static tn_status read_activations(layer *l) {
  const tn_attribute *listed = tn_node_attribute(l->node, "activations");
  size_t each = l->gates == 1 ? 1 : (size_t)l->gates - 1, alphas = 0, betas = 0;
  if (listed && listed->count < each * (size_t)l->directions)
    return tn_error(TN_INVALID_FORMAT, "it needs %zu activations for each direction", each);
  for (size_t i = 0; i < each * (size_t)l->directions; i++) {
    const char *name = listed ? listed->strings[i] : each > 1 && i % each == 0 ? "Sigmoid" : "Tanh";
    size_t at = 0;
    while (at < TN_COUNT(known_activations) && strcasecmp(known_activations[at].name, name) != 0)
      at++;
    if (at == TN_COUNT(known_activations))
      return tn_error(TN_UNSUPPORTED, "activation '%s' is not supported", name);
    activation *f = &l->activations[i / each][i % each];
    *f = known_activations[at];
    if (f->parameters > 0)
      f->alpha = next_parameter(l->node, "activation_alpha", &alphas, f->alpha);
    if (f->parameters > 1) f->beta = next_parameter(l->node, "activation_beta", &betas, f->beta);
  }
  return NULL;
}

// An axis of size 0 in `wanted` may have any size.
static tn_status check_input(const layer *l, int index, tn_shape wanted) {
  const tn_value *value = tn_node_input(l->node, index);
  bool fits = !value || value->info.rank == wanted.rank;
  for (int axis = 0; value && fits && axis < wanted.rank; axis++)
    fits =
        !wanted.dims[axis] || !tn_dim_differ(value->info.dims[axis], tn_dim_of(wanted.dims[axis]));
  if (fits) return NULL;
  return tn_error(TN_INVALID_FORMAT,
                  "input %d, '%s' %s, does not fit %d direction(s) of hidden size %" PRId64, index,
                  value->name, tn_info_phrase(&value->info).text, l->directions, l->hidden);
}

static tn_status read_layer(layer *l) {
  const tn_node *node = l->node;
  const char *direction = tn_node_string(node, "direction", "forward");
  l->directions = strcmp(direction, "bidirectional") == 0 ? 2 : 1;
  if (l->directions == 1 && strcmp(direction, "forward") != 0 && strcmp(direction, "reverse") != 0)
    return tn_error(TN_INVALID_FORMAT, "there is no direction '%s'", direction);
  l->gates = node->op == &tn_op_lstm ? 4 : node->op == &tn_op_gru ? 3 : 1;
  l->states = node->op == &tn_op_lstm ? 2 : 1;
  l->is_batch_first = tn_node_int(node, "layout", 0) != 0;
  tn_shape recurrence = tn_info_shape(&tn_node_input(node, R)->info);
  l->hidden = tn_node_int(node, "hidden_size", recurrence.dims[2]);
  if (l->hidden < 1 || l->hidden > INT32_MAX)
    return tn_error(TN_INVALID_FORMAT, "hidden_size is missing or out of range");
  int64_t d = l->directions, h = l->hidden, rows = l->gates * h;
  tn_shape state = {3, {l->is_batch_first ? 0 : d, l->is_batch_first ? d : 0, h}};
  const tn_shape shapes[] = {{3},   {3, {d, rows}}, {3, {d, rows, h}}, {2, {d, 2 * rows}}, {1},
                             state, state,          {2, {d, 3 * h}}};
  for (int i = 0; i < node->input_count; i++) TN_TRY(check_input(l, i, shapes[i]));
  return read_activations(l);
}

static tn_value *clipped(const layer *l, tn_value *x) {
  if (!tn_node_attribute(l->node, "clip")) return x;
  float bound = tn_node_float(l->node, "clip", 0);
  return TN_EMIT(l->rw, "Clip", x, tn_emit_scalar_like(l->rw, x, -bound),
                 tn_emit_scalar_like(l->rw, x, bound));
}

static tn_value *activate(const layer *l, int which, tn_value *x) {
  tn_rewriter *rw = l->rw;
  const activation *f = &l->activations[l->direction][which];
  tn_attribute attributes[] = {TN_FLOAT("alpha", f->alpha), TN_FLOAT("beta", f->beta), {0}};
  attributes[f->parameters].name = NULL;
  if (tn_op_find(f->name, TN_NEWEST_OPSET)) return TN_EMIT_WITH(rw, f->name, attributes, x);
  tn_value *alpha = tn_emit_scalar_like(rw, x, f->alpha),
           *beta = tn_emit_scalar_like(rw, x, f->beta);
  if (strcmp(f->name, "Affine") == 0) return TN_EMIT(rw, "Add", TN_EMIT(rw, "Mul", x, alpha), beta);
  return TN_EMIT(rw, "Mul", TN_EMIT(rw, "Tanh", TN_EMIT(rw, "Mul", x, beta)), alpha);
}

static tn_value *plus(const layer *l, tn_value *x, tn_value *addend) {
  return addend ? TN_EMIT(l->rw, "Add", x, addend) : x;
}

// Some of the gates that lie along the last axis. NULL stays NULL.
static tn_value *gates_of(const layer *l, tn_value *x, int first, int count) {
  if (!x) return NULL;
  return TN_EMIT(l->rw, "Slice", x, TN_EMIT_INTS(l->rw, first * l->hidden),
                 TN_EMIT_INTS(l->rw, (first + count) * l->hidden), TN_EMIT_INTS(l->rw, -1));
}

static tn_value *recur(const layer *l, tn_value *h, int first, int count) {
  tn_value *product = TN_EMIT(l->rw, "MatMul", h, gates_of(l, l->recurrence, first, count));
  return plus(l, product, gates_of(l, l->hidden_bias, first, count));
}

static void step_gru(const layer *l, tn_value *x, tn_value **state) {
  tn_rewriter *rw = l->rw;
  tn_value *sums = plus(l, recur(l, *state, 0, 2), gates_of(l, x, 0, 2));
  tn_value *both = activate(l, 0, clipped(l, sums));
  tn_value *update = gates_of(l, both, 0, 1), *reset = gates_of(l, both, 1, 1);
  tn_value *past = tn_node_int(l->node, "linear_before_reset", 0)
                       ? TN_EMIT(rw, "Mul", recur(l, *state, 2, 1), reset)
                       : recur(l, TN_EMIT(rw, "Mul", *state, reset), 2, 1);
  tn_value *fresh = activate(l, 1, clipped(l, plus(l, past, gates_of(l, x, 2, 1))));
  *state = plus(l, fresh, TN_EMIT(rw, "Mul", update, TN_EMIT(rw, "Sub", *state, fresh)));
}

static tn_value *lstm_gate(const layer *l, tn_value *sums, int gate, tn_value *cell) {
  tn_value *peep =
      l->peepholes ? TN_EMIT(l->rw, "Mul", cell, gates_of(l, l->peepholes, gate, 1)) : NULL;
  return activate(l, 0, clipped(l, plus(l, gates_of(l, sums, gate, 1), peep)));
}

static void step_lstm(const layer *l, tn_value *x, tn_value **state) {
  enum { INPUT, OUTPUT, FORGET, CELL };
  tn_rewriter *rw = l->rw;
  tn_value *sums = plus(l, recur(l, state[0], 0, 4), x);
  tn_value *input = lstm_gate(l, sums, INPUT, state[1]);
  tn_value *forget = tn_node_int(l->node, "input_forget", 0)
                         ? TN_EMIT(rw, "Sub", tn_emit_scalar_like(rw, input, 1), input)
                         : lstm_gate(l, sums, FORGET, state[1]);
  tn_value *fresh = activate(l, 1, clipped(l, gates_of(l, sums, CELL, 1)));
  tn_value *kept = TN_EMIT(rw, "Mul", forget, state[1]);
  state[1] = plus(l, kept, TN_EMIT(rw, "Mul", input, fresh));
  tn_value *output = lstm_gate(l, sums, OUTPUT, state[1]);
  state[0] = TN_EMIT(rw, "Mul", output, activate(l, 2, state[1]));
}

static void step(const layer *l, tn_value *x, tn_value **state) {
  if (l->node->op == &tn_op_lstm)
    step_lstm(l, x, state);
  else if (l->node->op == &tn_op_gru)
    step_gru(l, x, state);
  else
    *state = activate(l, 0, clipped(l, plus(l, recur(l, *state, 0, 1), x)));
}

// The present direction's part of an input, or NULL.
static tn_value *own_part(const layer *l, int input, int axis) {
  tn_value *all = tn_node_input(l->node, input);
  if (!all) return NULL;
  return TN_EMIT_WITH(l->rw, "Gather", TN_ATTRIBUTES(TN_INT("axis", axis)), all,
                      tn_emit_scalar(l->rw, TN_INT64, l->direction));
}

// [batch, hidden], also where the model gives one row for the whole batch.
static tn_value *initial_state(const layer *l, int which, tn_value *x) {
  tn_rewriter *rw = l->rw;
  tn_value *given = own_part(l, INITIAL_H + which, l->is_batch_first);
  tn_value *shape = TN_EMIT_CONCAT(rw, 0, tn_emit_sizes(rw, x, 1, 2), TN_EMIT_INTS(rw, l->hidden));
  return TN_EMIT(rw, "Expand", given ? given : tn_emit_scalar_like(rw, x, 0), shape);
}

// [time, batch, 1]: whether each step lies within its sequence. NULL if all do.
static tn_value *liveness(const layer *l, tn_value *x) {
  tn_rewriter *rw = l->rw;
  tn_value *lengths = tn_node_input(l->node, LENGTHS);
  if (!lengths) return NULL;
  tn_value *count = TN_EMIT(rw, "Squeeze", tn_emit_sizes(rw, x, 0, 1));
  tn_value *times =
      TN_EMIT(rw, "Range", tn_emit_scalar(rw, TN_INT64, 0), count, tn_emit_scalar(rw, TN_INT64, 1));
  lengths = TN_EMIT(rw, "Unsqueeze", tn_emit_cast(rw, lengths, TN_INT64), TN_EMIT_INTS(rw, 1));
  return TN_EMIT(rw, "Less", TN_EMIT(rw, "Unsqueeze", times, TN_EMIT_INTS(rw, 1, 2)), lengths);
}

// Gives the final states, and then the hidden state at every step.
static void sweep(layer *l, tn_value *x, tn_value **results) {
  tn_rewriter *rw = l->rw;
  tn_value *biases = own_part(l, BIAS, 0), *given[4] = {0}, *inner[5], *left[4];
  l->recurrence = TN_EMIT(rw, "Transpose", own_part(l, R, 0));
  l->hidden_bias = gates_of(l, biases, l->gates, l->gates);
  l->peepholes = own_part(l, PEEPHOLES, 0);
  int states = l->states;
  for (int i = 0; i < states; i++) given[i] = initial_state(l, i, x);
  tn_value *projected = TN_EMIT(rw, "MatMul", x, TN_EMIT(rw, "Transpose", own_part(l, W, 0)));
  given[states] = plus(l, projected, gates_of(l, biases, 0, l->gates));
  given[states + 1] = liveness(l, x);
  int scanned = given[states + 1] ? 2 : 1;
  int64_t reverse =
      l->direction || strcmp(tn_node_string(l->node, "direction", ""), "reverse") == 0;
  const int64_t directions[] = {reverse, reverse};
  tn_emit_many(rw, "Scan",
               TN_ATTRIBUTES(TN_INT("num_scan_inputs", scanned),
                             TN_INTS("scan_input_directions", directions, scanned),
                             TN_INTS("scan_output_directions", directions, 1)),
               given, states + scanned, inner, 1 + states + scanned);

  memcpy(left, inner, (size_t)(1 + states) * sizeof *left);
  step(l, inner[1 + states], left + 1);
  tn_value *is_live = scanned > 1 ? inner[2 + states] : NULL;
  left[1 + states] =
      is_live ? TN_EMIT(rw, "Where", is_live, left[1], tn_emit_scalar_like(rw, x, 0)) : left[1];
  for (int i = 1; is_live && i <= states; i++)
    left[i] = TN_EMIT(rw, "Where", is_live, left[i], inner[i]);
  tn_emit_many(rw, "EndScan", NULL, left, 2 + states, results, 1 + states);
}

// Joins the directions' results along a new axis.
static tn_value *stack(const layer *l, tn_value *forward, tn_value *backward, int axis) {
  tn_rewriter *rw = l->rw;
  forward = TN_EMIT(rw, "Unsqueeze", forward, TN_EMIT_INTS(rw, axis));
  if (l->directions == 1) return forward;
  return TN_EMIT_CONCAT(rw, axis, forward,
                        TN_EMIT(rw, "Unsqueeze", backward, TN_EMIT_INTS(rw, axis)));
}

static tn_status recurrent_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  layer l = {rw, node};
  TN_TRY(read_layer(&l));
  tn_value *x = tn_node_input(node, X), *swept[2][3] = {0};
  if (l.is_batch_first) x = tn_emit_transpose(rw, x, (const int64_t[]){1, 0, 2});
  for (; l.direction < l.directions; l.direction++) sweep(&l, x, swept[l.direction]);
  results[0] = stack(&l, swept[0][l.states], swept[1][l.states], 1);
  if (l.is_batch_first)
    results[0] = tn_emit_transpose(rw, results[0], (const int64_t[]){2, 0, 1, 3});
  for (int i = 0; i < l.states; i++)
    results[1 + i] = stack(&l, swept[0][i], swept[1][i], l.is_batch_first);
  return NULL;
}

#define RECURRENT(id, onnx_name, inputs, outputs, own_attributes)                  \
  const tn_op tn_op_##id = {                                                       \
      .name = (onnx_name),                                                         \
      .min_inputs = 3,                                                             \
      .max_inputs = (inputs),                                                      \
      .max_outputs = (outputs),                                                    \
      .types = TN_FLOATS,                                                          \
      .attributes =                                                                \
          "activation_alpha:F activation_beta:F activations:S clip:f direction:s " \
          "hidden_size:i layout:i" own_attributes,                                 \
      .expand = recurrent_expand};

RECURRENT(rnn, "RNN", 6, 2, "")
RECURRENT(gru, "GRU", 6, 2, " linear_before_reset:i")
RECURRENT(lstm, "LSTM", 8, 3, " input_forget:i")
