// RotaryEmbedding, of [batch, heads, sequence, head] or of [batch, sequence, heads * head].
#include "ops/nn/common.h"
#include "ops/nn/rotary.kernel.h"

enum { COSINES = 1, SINES, POSITIONS };

static tn_status check_tables(const tn_infer *in, tn_dim pairs) {
  const tn_info *x = tn_infer_input(in, 0), *positions = tn_infer_input(in, POSITIONS);
  tn_info tokens = {.rank = positions ? 2 : 3, .dims = {x->dims[0], x->dims[x->rank - 2], pairs}};
  int rank = tokens.rank;
  for (int i = COSINES; i <= SINES; i++) {
    TN_TRY(tn_infer_check_type(in, i));
    TN_TRY(tn_infer_check_rank(in, i, rank, rank));
    if (tn_dim_differ(tn_infer_input(in, i)->dims[rank - 1], pairs))
      return tn_error(TN_INVALID_FORMAT,
                      "the rows of %s must have an entry for each of the %" PRId64
                      " pairs that turn",
                      tn_infer_phrase(in, i).text, pairs.value);
    if (!positions) TN_TRY(tn_infer_check_fits(in, i, &tokens));
  }
  if (!positions) return NULL;
  TN_TRY(tn_infer_check_type_in(in, POSITIONS, 1 << TN_INT64));
  TN_TRY(tn_infer_check_rank(in, POSITIONS, rank, rank));
  return tn_infer_check_fits(in, POSITIONS, &tokens);
}

static tn_status rotary_infer(tn_infer *in) {
  TN_TRY(tn_infer_check_rank(in, 0, 3, 4));
  tn_dim head_size = in->out->dims[in->out->rank - 1];
  if (in->out->rank == 3) TN_TRY(tn_infer_split(in, 0, 2, "num_heads", &head_size));
  int64_t asked = tn_node_int(in->node, "rotary_embedding_dim", 0);
  tn_dim turning = asked ? tn_dim_of(asked) : head_size;
  if (tn_dim_known(turning) && (turning.value < 0 || turning.value % 2 ||
                                (tn_dim_known(head_size) && turning.value > head_size.value)))
    return tn_error(TN_INVALID_FORMAT,
                    "%" PRId64
                    " elements of each head of input %s are to turn, but that must be "
                    "an even number and at most all",
                    turning.value, tn_infer_phrase(in, 0).text);
  tn_dim pairs = tn_dim_div(in->algebra, turning, tn_dim_of(2));
  *(tn_rotary_params *)in->params = (tn_rotary_params){
      head_size.value, pairs.value, tn_node_int(in->node, "interleaved", 0) != 0};
  return check_tables(in, pairs);
}

const tn_op tn_op_rotary_embedding = {
    .name = "RotaryEmbedding",
    .since = 23,
    .min_inputs = 3,
    .max_inputs = 4,
    .types = TN_FLOATS,
    .attributes = "interleaved:i num_heads:i rotary_embedding_dim:i",
    .takes_program = true,
    .infer = rotary_infer,
    TN_PARAMS(tn_rotary_params),
    TN_PORTABLE(tn_rotary_kernel, "nn/rotary.kernel.h"),
};
