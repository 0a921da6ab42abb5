// A Stem that halves its picture twice, by kernels/stem/wgmma.cu.
#include "backends/cuda/tactics/stem/common.h"

enum { HEIGHT, WIDTH };  // The options: a tile of the output.
enum { MOST_TAPS = 8, TRIED = 4 };

static tn_fit fit(const tn_site *site, int variant) {
  (void)variant;
  if (tn_gpu_of(site->backend)->arch != 90 || !tn_stem_fits(site)) return TN_UNFIT;
  const tn_stem_params *p = site->node->params;
  for (int i = 0; i < 2; i++)
    if (p->conv.strides[i] != 2 || p->conv.dilations[i] != 1 || p->conv.taps[i] > MOST_TAPS)
      return TN_UNFIT;
  bool pools = p->pool.strides[0] == 2 && (p->pool.taps[0] == 2 || p->pool.taps[0] == 3);
  return pools ? TN_FITS_ANY_SHAPE : TN_UNFIT;
}

static int64_t row_steps(const tn_window *conv) {
  return tn_ceil_div(conv->taps[1], TN_STEM_STEP_TAPS);
}

static int64_t group_bytes(const tn_window *conv) {
  return TN_STRIP_BIAS_BYTES + conv->taps[0] * row_steps(conv) * TN_STRIP_STEP_BYTES;
}

static int64_t groups_of(const tn_site *site) {
  return tn_ceil_div(tn_stem_weight_dims(site)[0], TN_STRIP_OUTPUTS);
}

// The strips are equal, and no window reaches past the end of a row of the patch.
static int64_t strip_width(const tn_call *call) {
  const tn_stem_params *p = call->params;
  int64_t sums = (TN_STRIP_THREADS - TN_STEM_STEP_TAPS * row_steps(&p->conv)) / 2 + 1;
  int64_t widest = (sums - p->pool.taps[1]) / p->pool.strides[1] + 1,
          width = call->args.out.dims[3];
  return tn_ceil_div(width, tn_ceil_div(width, widest));
}

// In cycles. A row of the output takes twice as long on a full multiprocessor as on an empty one.
static double estimate(const tn_site *site, const tn_call *call, const tn_stem_tiles *t) {
  const tn_window *conv = call->params;
  double places = TN_STRIP_RESIDENT * tn_gpu_of(site->backend)->multiprocessors;
  double load = (double)(t->count * groups_of(site)) / places, waves = ceil(load);
  double row = 850 + 64 * (double)(conv->taps[0] * row_steps(conv));
  return (2700 + waves * 1500 + (waves + load) * (double)t->tile[0] * row) / 1.7e9;
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  if (!tn_stem_is_small(call) || groups_of(site) > UINT16_MAX) return;
  tn_choice best[TRIED + 1];
  int count = 0;
  int64_t height = call->args.out.dims[2];
  choice.options[WIDTH] = (int)strip_width(call);
  for (int64_t y = 1; y <= height; y = tn_stem_next_tile(height, y)) {
    tn_stem_tiles tiles = tn_stem_tiles_of(call, y, choice.options[WIDTH]);
    choice.options[HEIGHT] = (int)y;
    choice.seconds = estimate(site, call, &tiles);
    int at = count;
    for (; at && best[at - 1].seconds > choice.seconds; at--) best[at] = best[at - 1];
    best[at] = choice;
    count += count < TRIED;
  }
  for (int i = 0; i < count; i++) tn_choices_add(choices, best[i]);
}

static void describe(const tn_choice *choice, tn_phrase *phrase) {
  tn_phrase_add(phrase, " %dx%d", choice->options[HEIGHT], choice->options[WIDTH]);
}

static size_t packed_size(const tn_tactic *tactic, const tn_site *site) {
  (void)tactic;
  return (size_t)(groups_of(site) * group_bytes(site->node->params));
}

// Each quad of threads has two rows of the left operand, which are given adjacent outputs. A step's
// weights are [thread][half of the depth][row][2].
static int64_t place_in_step(int64_t output, int64_t depth) {
  int64_t thread = output / 2 * 4 + depth % 8 / 2;
  return ((thread * 2 + depth / 8) * 2 + output % 2) * 2 + depth % 2;
}

static void pack(const tn_tactic *tactic, const tn_site *site, void *packed) {
  (void)tactic;
  const tn_window *conv = site->node->params;
  const int64_t *dims = tn_stem_weight_dims(site);
  for (int64_t output = 0; output < dims[0]; output++) {
    char *group = (char *)packed + output / TN_STRIP_OUTPUTS * group_bytes(conv);
    int64_t member = output % TN_STRIP_OUTPUTS;
    ((float *)group)[member] = tn_stem_bias(site, output);
    for (int64_t tap = 0; tap < dims[2] * dims[3]; tap++) {
      int64_t x = tap % dims[3], step = tap / dims[3] * row_steps(conv) + x / TN_STEM_STEP_TAPS;
      uint16_t *to = (uint16_t *)(group + TN_STRIP_BIAS_BYTES + step * TN_STRIP_STEP_BYTES);
      for (int64_t c = 0; c < dims[1]; c++)
        to[place_in_step(member, x % TN_STEM_STEP_TAPS * TN_STEM_CHANNELS + c)] =
            tn_stem_weight(site, output, c, tap);
    }
  }
}

static void write_source(const tn_site *site, int variant, tn_text *source) {
  (void)variant;
  tn_stem_source(site, source);
  tn_source_include(source, "stem/wgmma.cu");
}

static tn_status configure(const tn_job *job, tn_launches *launches) {
  const int *options = job->choice.options;
  tn_stem_tiles tiles = tn_stem_tiles_of(&job->call, options[HEIGHT], options[WIDTH]);
  tn_stem_launch params = tn_stem_launch_of(job, &tiles, 1);
  tn_launch *launch = tn_launches_add(launches, "stem", tiles.count, TN_STRIP_THREADS);
  launch->splits = (uint32_t)groups_of(&job->site);
  launch->shared_bytes =
      TN_STRIP_RING * TN_STRIP_ROW_BYTES + 2 * TN_STRIP_SUMS * TN_STRIP_SUM_BYTES;
  TN_LAUNCH_WITH(launch, params);
  return NULL;
}

const tn_cuda_tactic tn_cuda_stem_wgmma = {
    {.name = "stem-wgmma",
     .variant_count = 1,
     .fit = fit,
     .propose = propose,
     .describe = describe,
     .packed_size = packed_size,
     .pack = pack},
    write_source,
    configure,
};
