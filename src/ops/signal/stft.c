// STFT: a DFT of each windowed frame.
#include "ops/emit.h"
#include "ops/signal/signal.h"
#include "ops/signal/stft.kernel.h"

enum { SIGNAL, STEP, WINDOW, LENGTH };

static tn_status read_length(tn_infer *in, tn_dim *out_length) {
  const tn_info *window = tn_infer_input(in, WINDOW);
  if (window) TN_TRY(tn_infer_check_rank(in, WINDOW, 1, 1));
  TN_TRY(tn_infer_check_type(in, WINDOW));
  *out_length = window ? window->dims[0] : tn_infer_input(in, SIGNAL)->dims[1];
  TN_TRY(tn_signal_integer(in, LENGTH, "frame_length", 1, out_length));
  if (!window) return NULL;
  if (tn_dim_differ(window->dims[0], *out_length))
    return tn_error(TN_INVALID_FORMAT, "window %s must have the frame_length, %" PRId64,
                    tn_infer_phrase(in, WINDOW).text, out_length->value);
  if (tn_dim_known(window->dims[0])) *out_length = window->dims[0];
  return NULL;
}

static tn_status frames_infer(tn_infer *in) {
  const tn_info *signal = tn_infer_input(in, SIGNAL);
  tn_dim step = tn_dim_of(1), length;
  // PyTorch leaves out the last axis of a real signal.
  TN_TRY(tn_infer_check_rank(in, SIGNAL, 2, 3));
  if (signal->rank == 3) TN_TRY(tn_signal_check_parts(in));
  TN_TRY(tn_signal_integer(in, STEP, "frame_step", 1, &step));
  TN_TRY(read_length(in, &length));
  tn_dim room = tn_dim_sub(in->algebra, signal->dims[1], length);
  if (tn_dim_known(room) && room.value < 0)
    return tn_error(TN_INVALID_FORMAT, "input %s is %" PRId64 " samples short of one frame",
                    tn_infer_phrase(in, SIGNAL).text, -room.value);
  ((tn_frames_params *)in->params)->step = step.value;
  tn_dim frames = tn_dim_add(in->algebra, tn_dim_div(in->algebra, room, step), tn_dim_of(1));
  tn_dim parts = signal->rank == 3 ? signal->dims[2] : tn_dim_of(1);
  *in->out = (tn_info){TN_FLOAT64, 4, {signal->dims[0], frames, length, parts}};
  return NULL;
}

// In float64, as the transform is, so that only the result is rounded.
const tn_op tn_op_frames = {
    .name = "WindowedFrames",
    .is_internal = true,
    .min_inputs = 2,
    .max_inputs = 4,
    .types = TN_FLOATS,
    .shape_inputs = 1 << STEP | 1 << LENGTH,
    .infer = frames_infer,
    TN_PARAMS(tn_frames_params),
    TN_PORTABLE(tn_frames_kernel, "signal/stft.kernel.h"),
};

static tn_status stft_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  tn_value *signal = tn_node_input(node, SIGNAL);
  tn_value *frames = TN_EMIT(rw, tn_op_frames.name, signal, tn_node_input(node, STEP),
                             tn_node_input(node, WINDOW), tn_node_input(node, LENGTH));
  tn_value *spectra = TN_EMIT_WITH(
      rw, "DFT", TN_ATTRIBUTES(TN_INT("onesided", tn_node_int(node, "onesided", 1))), frames);
  results[0] = tn_emit_cast(rw, spectra, signal->info.type);
  return NULL;
}

const tn_op tn_op_stft = {
    .name = "STFT",
    .since = 17,
    .min_inputs = 2,
    .max_inputs = 4,
    .types = TN_FLOATS,
    .attributes = "onesided:i",
    .expand = stft_expand,
};
