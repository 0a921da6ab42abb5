// The windows that weigh a frame's samples, and the matrix that weighs its frequencies.
#include "ops/signal/signal.h"
#include "ops/signal/weights.kernel.h"

static tn_status read_output_type(tn_infer *in) {
  int64_t type = tn_node_int(in->node, "output_datatype", TN_FLOAT32);
  in->out->type = (tn_type)tn_clamp(type, 0, INT32_MAX);
  return tn_type_check(in->out->type);
}

static tn_status cosine_window_infer(tn_infer *in, tn_cosine_params window) {
  in->out->rank = 1;
  TN_TRY(tn_signal_integer(in, 0, "size", 0, &in->out->dims[0]));
  if (tn_dim_known(in->out->dims[0]))
    window.period = in->out->dims[0].value - !tn_node_int(in->node, "periodic", 1);
  *(tn_cosine_params *)in->params = window;
  return read_output_type(in);
}

static tn_status hann_infer(tn_infer *in) {
  return cosine_window_infer(in, (tn_cosine_params){{0.5, -0.5}});
}

static tn_status hamming_infer(tn_infer *in) {
  return cosine_window_infer(in, (tn_cosine_params){{25.0 / 46, -21.0 / 46}});
}

static tn_status blackman_infer(tn_infer *in) {
  return cosine_window_infer(in, (tn_cosine_params){{0.42, -0.5, 0.08}});
}

#define WINDOW                                                                                  \
  .since = 17, .min_inputs = 1, .max_inputs = 1, .types = TN_INDICES,                           \
  .attributes = "output_datatype:i periodic:i", .shape_inputs = 1, TN_PARAMS(tn_cosine_params), \
  TN_PORTABLE(tn_cosine_window_kernel, "signal/weights.kernel.h")

const tn_op tn_op_hann_window = {.name = "HannWindow", .infer = hann_infer, WINDOW};
const tn_op tn_op_hamming_window = {.name = "HammingWindow", .infer = hamming_infer, WINDOW};
const tn_op tn_op_blackman_window = {.name = "BlackmanWindow", .infer = blackman_infer, WINDOW};

enum { BANDS, DFT_LENGTH, SAMPLE_RATE, LOWER_EDGE, UPPER_EDGE };

static tn_status check_edge(const tn_infer *in, int index) {
  const tn_info *edge = tn_infer_input(in, index);
  int64_t count = tn_info_count(edge);
  if (tn_is_real(edge->type) && (count == 1 || count < 0)) return NULL;
  return tn_error(TN_INVALID_FORMAT, "input %s must be one real number",
                  tn_infer_phrase(in, index).text);
}

static tn_status mel_weight_matrix_infer(tn_infer *in) {
  tn_dim bands = {0}, length = {0}, rate = {0};
  TN_TRY(tn_signal_integer(in, BANDS, "num_mel_bins", 0, &bands));
  TN_TRY(tn_signal_integer(in, DFT_LENGTH, "dft_length", 1, &length));
  TN_TRY(tn_signal_integer(in, SAMPLE_RATE, "sample_rate", 1, &rate));
  TN_TRY(check_edge(in, LOWER_EDGE));
  TN_TRY(check_edge(in, UPPER_EDGE));
  *(tn_mel_params *)in->params = (tn_mel_params){length.value, rate.value};
  *in->out = (tn_info){.rank = 2, .dims = {tn_signal_bins(in, length), bands}};
  return read_output_type(in);
}

const tn_op tn_op_mel_weight_matrix = {
    .name = "MelWeightMatrix",
    .since = 17,
    .min_inputs = 5,
    .max_inputs = 5,
    .types = TN_INDICES,
    .attributes = "output_datatype:i",
    .shape_inputs = 1 << BANDS | 1 << DFT_LENGTH | 1 << SAMPLE_RATE,
    .infer = mel_weight_matrix_infer,
    TN_PARAMS(tn_mel_params),
    TN_PORTABLE(tn_mel_weight_matrix_kernel, "signal/weights.kernel.h"),
};
