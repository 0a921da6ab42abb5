// Any Stem, by kernels/stem/mma.cu.
#include "backends/cuda/tactics/stem/tiling.h"

enum { HEIGHT, WIDTH, GROUPS };  // The options: a tile of the output.

static const tn_stem_shape shapes[] = {
    {256, 2, 2, 1, 8, TN_FITS_ANY_SHAPE},  // It has room for every Stem.
    {256, 2, 2, 2, 6, TN_FITS_ANY_SHAPE},
    {256, 4, 1, 1, 4, TN_FITS},
    {128, 2, 4, 2, 12, TN_FITS},
};

static int64_t groups_of(const tn_site *site) {
  return tn_ceil_div(tn_stem_weight_dims(site)[0], TN_STEM_GROUP);
}

static bool is_thin(const tn_site *site) {
  return tn_stem_weight_dims(site)[0] <= TN_STEM_GROUP / 2;
}

static tn_fit fit(const tn_site *site, int variant) {
  const tn_stem_shape *shape = &shapes[variant];
  return tn_stem_fits(site) && !(groups_of(site) % shape->groups) ? shape->fit : TN_UNFIT;
}

static tn_stem_problem problem_of(const tn_site *site, const tn_call *call, int variant) {
  return (tn_stem_problem){tn_gpu_of(site->backend), &shapes[variant], call,
                           tn_stem_has_pool(site->node)};
}

enum { CLASSES = 8 };

// The cost model is surer of a tile's best proportions than of its best size, so tiles compete with
// those that have about as much work.
static void consider(const tn_stem_problem *problem, const tn_stem_tiling *tiling, tn_choice choice,
                     tn_choice best[CLASSES]) {
  int class = 0;
  while (class + 1 < CLASSES && tiling->jobs > 2 << class) class ++;
  choice.options[HEIGHT] = (int)tiling->cut.tile[0];
  choice.options[WIDTH] = (int)tiling->cut.tile[1];
  choice.options[GROUPS] = (int)tiling->groups;
  choice.seconds = tn_stem_seconds(problem, tiling);
  if (!best[class].tactic || choice.seconds < best[class].seconds) best[class] = choice;
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  enum { MOST_GROUPS = 8 };
  if (!tn_stem_is_small(call)) return;
  tn_stem_problem problem = problem_of(site, call, choice.variant);
  int64_t height = call->args.out.dims[2], width = call->args.out.dims[3];
  tn_choice best[CLASSES] = {0};
  tn_stem_tiling tiling;
  for (int groups = problem.shape->groups; groups <= MOST_GROUPS; groups += problem.shape->groups) {
    if (groups_of(site) % groups) continue;
    for (int64_t y = 1; y <= height && tn_stem_tile(&problem, y, 1, groups, &tiling);
         y = tn_stem_next_tile(height, y))
      for (int64_t x = 1; x <= width && tn_stem_tile(&problem, y, x, groups, &tiling);
           x = tn_stem_next_tile(width, x))
        consider(&problem, &tiling, choice, best);
  }
  for (int i = 0; i < CLASSES; i++)
    if (best[i].tactic) tn_choices_add(choices, best[i]);
}

static void describe(const tn_choice *choice, tn_phrase *phrase) {
  const tn_stem_shape *shape = &shapes[choice->variant];
  tn_phrase_add(phrase, " %dx%dx%d warps%d of %dx%d", choice->options[HEIGHT],
                choice->options[WIDTH], choice->options[GROUPS] * TN_STEM_GROUP,
                shape->threads / 32, 16 * shape->slabs, TN_STEM_GROUP * shape->groups);
}

static size_t packed_size(const tn_tactic *tactic, const tn_site *site) {
  (void)tactic;
  return (size_t)(groups_of(site) * tn_stem_group_bytes(site->node->params));
}

// A step's weights are [half][lane][mma][channel], for four mma.sync of 8 outputs each. Thread q of
// a quad gets the columns 2q and 2q + 1 of each, so those are given the outputs of its octet.
static int64_t place_in_step(int64_t output, int64_t tap) {
  int64_t mma = output % TN_OCTET / 2, column = output / TN_OCTET * 2 + output % 2;
  int64_t lane = 4 * column + tap;
  return ((mma / 2 * 32 + lane) * 2 + mma % 2) * TN_STEM_CHANNELS;
}

static void pack_output(const tn_site *site, int64_t output, char *group, int64_t member) {
  const int64_t *dims = tn_stem_weight_dims(site);
  ((float *)group)[member] = tn_stem_bias(site, output);
  for (int64_t tap = 0; tap < dims[2] * dims[3]; tap++) {
    char *step = group + TN_STEM_BIAS_BYTES + tap / TN_STEM_STEP_TAPS * TN_STEM_STEP_BYTES;
    uint16_t *to = (uint16_t *)step + place_in_step(member, tap % TN_STEM_STEP_TAPS);
    for (int64_t c = 0; c < dims[1]; c++) to[c] = tn_stem_weight(site, output, c, tap);
  }
}

static void pack(const tn_tactic *tactic, const tn_site *site, void *packed) {
  (void)tactic;
  for (int64_t output = 0; output < tn_stem_weight_dims(site)[0]; output++) {
    char *group = (char *)packed + output / TN_STEM_GROUP * tn_stem_group_bytes(site->node->params);
    pack_output(site, output, group, output % TN_STEM_GROUP);
    if (is_thin(site)) pack_output(site, output, group, output + TN_STEM_GROUP / 2);
  }
}

static void write_source(const tn_site *site, int variant, tn_text *source) {
  const tn_stem_shape *shape = &shapes[variant];
  tn_stem_source(site, source);
  tn_source_define(source, "THREADS", shape->threads);
  tn_source_define(source, "RESIDENT", shape->resident);
  tn_source_define(source, "SLABS", shape->slabs);
  tn_source_define(source, "GROUPS", shape->groups);
  tn_source_define(source, "LOADS", shape->loads);
  tn_source_define(source, "PLANE_BYTES", tn_stem_plane_bytes(shape));
  tn_source_define(source, "THIN", is_thin(site));
  tn_source_include(source, "stem/mma.cu");
}

static tn_status configure(const tn_job *job, tn_launches *launches) {
  const tn_call *call = &job->call;
  const int *options = job->choice.options;
  tn_stem_problem problem = problem_of(&job->site, call, job->choice.variant);
  tn_stem_tiling t;
  if (!tn_stem_tile(&problem, options[HEIGHT], options[WIDTH], options[GROUPS], &t))
    return tn_choice_refusal(&job->choice);
  tn_stem_launch params = tn_stem_launch_of(job, &t.cut, t.pass_rows);
  params.tiles = (uint32_t)t.cut.count;
  params.sums = (uint32_t)(t.cut.sums[0] * t.cut.sums[1]);
  params.groups = (uint32_t)t.groups;
  params.jobs = (uint32_t)t.jobs;
  params.jobs_across = tn_divisor_of(t.groups / problem.shape->groups);
  params.octets = tn_divisor_of(t.groups * TN_STEM_GROUP / TN_OCTET);
  params.taps_at = (uint32_t)t.taps_at;
  params.patch_at = (uint32_t)t.patch_at;
  params.sums_at = (uint32_t)t.sums_at;
  params.patch_pitch = (uint32_t)t.patch_pitch;
  params.sums_pitch = (uint32_t)t.sums_pitch;
  tn_launch *launch = tn_launches_add(launches, "stem", t.blocks, problem.shape->threads);
  launch->splits = (uint32_t)t.splits;
  launch->shared_bytes = (uint32_t)t.shared_bytes;
  TN_LAUNCH_WITH(launch, params);
  return NULL;
}

const tn_cuda_tactic tn_cuda_stem_mma = {
    {.name = "stem-mma",
     .variant_count = TN_COUNT(shapes),
     .fit = fit,
     .propose = propose,
     .describe = describe,
     .packed_size = packed_size,
     .pack = pack},
    write_source,
    configure,
};
