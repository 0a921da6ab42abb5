// What the vector kernels can do as they store, instead of in another pass over the output.
#include "backends/cpu/tactics.h"

static void take_clamp(tn_program *rest, tn_sink *sink) {
  const tn_instruction *only = rest->instructions;
  if (rest->count != 1 || only->arguments[0].source != TN_FROM_RESULT) return;
  const tn_argument *low = &only->arguments[1], *high = &only->arguments[2];
  if (only->op == &tn_op_relu) {
    sink->least = 0;
    rest->count = 0;
  } else if (only->op == &tn_op_clip && low->source == TN_FROM_LITERAL &&
             high->source == TN_FROM_LITERAL) {
    sink->least = (float)low->literal;
    sink->most = (float)high->literal;
    rest->count = 0;
  }
}

tn_sink tn_sink_of_job(const tn_job *job, const int *order, int residual, tn_program *rest) {
  const tn_view *out = &job->call.args.out;
  int axis = order[out->rank - 1];
  tn_sink sink = {.view = out,
                  .order = order,
                  .channels = out->dims[axis],
                  .least = -INFINITY,
                  .most = INFINITY};
  if (out->type == TN_FLOAT32 &&
      tn_site_has_rows(&job->site, tn_node_output(job->site.node), order))
    sink.pitch = tn_view_row_pitch(out, axis);
  if (residual >= 0) {
    sink.residual = (const float *)job->call.operands[residual].data;
    sink.residual_pitch = tn_view_row_pitch(&job->call.operands[residual], axis);
  }
  take_clamp(rest, &sink);
  return sink;
}
