// The statistics of instance and group norms, by kernels/moments.cu.
#include "backends/cuda/kernels/moments.h"

#include "backends/cuda/tactics/spread.h"
#include "ops/nn/standardize.kernel.h"

enum { TEAM_BITS, SPLITS };  // The options.

static bool is_aligned(const tn_site *site) {
  tn_lie lie = tn_lie_of(site, tn_node_input(site->node, 0));
  return lie.innermost == 1 && lie.is_aligned;
}

static tn_fit fit(const tn_site *site, int variant) {
  (void)variant;
  const tn_node *node = site->node;
  return node->op == &tn_op_group_moments && tn_site_has_floats(site, tn_node_input(node, 0)) &&
                 tn_site_format(site, tn_node_output(node))->type == TN_FLOAT32
             ? TN_FITS_ANY_SHAPE
             : TN_UNFIT;
}

static int64_t items_of(const tn_view *x) { return x->dims[0] * tn_ceil_div(x->dims[1], TN_OCTET); }

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  const tn_view *x = &call->args.in[0];
  int64_t pixels = x->dims[2] * x->dims[3];
  if (!tn_call_is_small(call)) return;
  for (int bits = 3; bits <= TN_SMALL_BLOCK_BITS; bits++) {
    int64_t blocks = tn_teams_blocks(bits, items_of(x));
    int64_t batches = tn_ceil_div(pixels, TN_MOMENTS_BATCH << bits);
    for (int64_t share = 2; share <= 4; share *= 2) {  // Of blocks, for a multiprocessor.
      int64_t splits =
          tn_clamp(share * tn_gpu_of(site->backend)->multiprocessors / blocks, 1, batches);
      int64_t adjacent = x->strides[1] == 1 ? TN_SMALL_BLOCK >> bits : 1 << bits >> 3;
      choice.options[TEAM_BITS] = bits;
      choice.options[SPLITS] = (int)splits;
      choice.workspace = (size_t)(x->dims[0] * x->dims[1] * splits) * 2 * sizeof(double);
      choice.seconds =
          1.5e-6 + tn_streaming_seconds(call) * (1 + 0.5 / (double)adjacent) +
          tn_waiting_seconds(site, blocks * splits, (double)tn_ceil_div(batches, splits));
      tn_choices_add(choices, choice);
    }
  }
}

static void describe(const tn_choice *choice, tn_phrase *phrase) {
  tn_phrase_add(phrase, " team%d split%d", 1 << choice->options[TEAM_BITS],
                choice->options[SPLITS]);
}

static void write_source(const tn_site *site, int variant, tn_text *source) {
  (void)variant;
  tn_source_begin_bare(source);
  tn_source_spread(source, site, is_aligned(site));
  tn_source_include(source, "moments.cu");
}

static tn_status configure(const tn_job *job, tn_launches *launches) {
  const tn_view *x = &job->call.args.in[0], *out = &job->call.args.out;
  const tn_moments_params *p = job->call.params;
  int bits = job->choice.options[TEAM_BITS];
  tn_moments_launch_params params = {
      .x = x->data,
      .out = (float *)out->data,
      .sums = job->workspace,
      .out_strides = {(uint32_t)out->strides[0], (uint32_t)out->strides[1]},
      .images = (uint32_t)x->dims[0],
      .channels = (uint32_t)x->dims[1],
      .pixels = (uint32_t)(x->dims[2] * x->dims[3]),
      .splits = (uint32_t)job->choice.options[SPLITS],
      .middle = (uint32_t)(x->dims[2] / 2 * x->strides[2] + x->dims[3] / 2 * x->strides[3]),
      .width = tn_divisor_of(x->dims[3]),
      .octets = tn_divisor_of(tn_ceil_div(x->dims[1], TN_OCTET)),
      .groups = tn_divisor_of(p->groups),
      .epsilon = p->epsilon,
      .teams = tn_teams_of(bits, x->strides[1] == 1)};
  for (int axis = 0; axis < 4; axis++) params.x_strides[axis] = (uint32_t)x->strides[axis];
  tn_launch *launch =
      tn_launches_add(launches, "sum_channels", tn_teams_blocks(bits, items_of(x)), TN_SMALL_BLOCK);
  launch->splits = params.splits;
  TN_LAUNCH_WITH(launch, params);

  bits = tn_team_bits_for(x->dims[1] / p->groups * params.splits);
  params.teams = tn_teams_of(bits, false);
  launch = tn_launches_add(launches, "sum_groups", tn_teams_blocks(bits, x->dims[0] * p->groups),
                           TN_SMALL_BLOCK);
  TN_LAUNCH_WITH(launch, params);
  return NULL;
}

const tn_cuda_tactic tn_cuda_moments = {
    {.name = "moments", .variant_count = 1, .fit = fit, .propose = propose, .describe = describe},
    write_source,
    configure,
};
