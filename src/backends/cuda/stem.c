// The operator Stem, by kernels/stem.cu.
#include "backends/cuda/stem_tiling.h"

enum { HEIGHT, WIDTH, GROUPS };  // The options: a tile of the output.

static const tn_stem_shape shapes[] = {
    {256, 2, 2, 1, 8, TN_FITS_ANY_SHAPE}, {128, 2, 4, 2, 12, TN_FITS_ANY_SHAPE},
    {256, 2, 2, 2, 6, TN_FITS},           {256, 2, 4, 1, 6, TN_FITS},
    {256, 4, 1, 1, 4, TN_FITS},           {512, 2, 1, 1, 3, TN_FITS},
    {128, 4, 2, 1, 12, TN_FITS},          {128, 3, 2, 2, 12, TN_FITS},
};

static const int CHANNELS_LAST[] = {0, 2, 3, 1};

static const tn_tensor *weights_of(const tn_site *site) {
  return tn_node_input(site->node, 1)->info.constant;
}

static int64_t groups_of(const tn_site *site) {
  return tn_ceil_div(weights_of(site)->shape.dims[0], TN_STEM_GROUP);
}

static tn_fit fit(const tn_site *site, int variant) {
  const tn_stem_shape *shape = &shapes[variant];
  bool fits =
      site->node->op == &tn_op_stem && tn_epilogue_fits(site) && !(groups_of(site) % shape->groups);
  return fits ? shape->fit : TN_UNFIT;
}

static tn_stem_problem problem_of(const tn_site *site, const tn_call *call, int variant) {
  return (tn_stem_problem){tn_gpu_of(site->backend), &shapes[variant], call,
                           tn_stem_has_pool(site->node)};
}

// Whether every position, also of a tile that reaches past the end, fits in 31 bits.
static bool is_small(const tn_call *call) {
  const tn_stem_params *p = call->params;
  for (int i = 0; i < 2; i++)
    if ((double)(2 * call->args.out.dims[2 + i] * p->pool.strides[i] + p->pool.taps[i]) *
            (double)p->conv.strides[i] >
        1 << 30)
      return false;
  return tn_call_is_small(call);
}

// The next size of tile, of those that are the least to cover `size` in some number of tiles.
static int64_t next_tile(int64_t size, int64_t tile) {
  return tile < size ? tn_ceil_div(size, tn_ceil_div(size, tile) - 1) : size + 1;
}

enum { CLASSES = 8 };

// The cost model is surer of a tile's best proportions than of its best size, so tiles compete with
// those that have about as much work.
static void consider(const tn_stem_problem *problem, const tn_stem_tiling *tiling, tn_choice choice,
                     tn_choice best[CLASSES]) {
  int class = 0;
  while (class + 1 < CLASSES && tiling->jobs > 2 << class) class ++;
  choice.options[HEIGHT] = (int)tiling->tile[0];
  choice.options[WIDTH] = (int)tiling->tile[1];
  choice.options[GROUPS] = (int)tiling->groups;
  choice.seconds = tn_stem_seconds(problem, tiling);
  if (!best[class].tactic || choice.seconds < best[class].seconds) best[class] = choice;
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  enum { MOST_GROUPS = 8 };
  if (!is_small(call)) return;
  tn_stem_problem problem = problem_of(site, call, choice.variant);
  int64_t height = call->args.out.dims[2], width = call->args.out.dims[3];
  tn_choice best[CLASSES] = {0};
  tn_stem_tiling tiling;
  for (int groups = problem.shape->groups; groups <= MOST_GROUPS; groups += problem.shape->groups) {
    if (groups_of(site) % groups) continue;
    for (int64_t y = 1; y <= height && tn_stem_tile(&problem, y, 1, groups, &tiling);
         y = next_tile(height, y))
      for (int64_t x = 1; x <= width && tn_stem_tile(&problem, y, x, groups, &tiling);
           x = next_tile(width, x))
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

static void pack(const tn_tactic *tactic, const tn_site *site, void *packed) {
  (void)tactic;
  const tn_tensor *weights = weights_of(site);
  const tn_value *bias = tn_node_input(site->node, 2);
  const int64_t *dims = weights->shape.dims;
  int64_t taps = dims[2] * dims[3];
  for (int64_t output = 0; output < dims[0]; output++) {
    char *group = (char *)packed + output / TN_STEM_GROUP * tn_stem_group_bytes(site->node->params);
    int64_t member = output % TN_STEM_GROUP;
    if (bias)
      ((float *)group)[member] =
          (float)tn_get_real(bias->info.type, bias->info.constant->data, output);
    for (int64_t tap = 0; tap < taps; tap++) {
      char *step = group + TN_STEM_BIAS_BYTES + tap / TN_STEM_STEP_TAPS * TN_STEM_STEP_BYTES;
      uint16_t *to = (uint16_t *)step + place_in_step(member, tap % TN_STEM_STEP_TAPS);
      for (int64_t c = 0; c < dims[1]; c++)
        to[c] = tn_float_to_half(
            (float)tn_get_real(weights->type, weights->data, (output * dims[1] + c) * taps + tap));
    }
  }
}

static void write_source(const tn_site *site, int variant, tn_text *source) {
  const tn_stem_shape *shape = &shapes[variant];
  const tn_stem_params *p = site->node->params;
  static const tn_program none;
  tn_source_epilogue(source, site, site->node->program ? site->node->program : &none, CHANNELS_LAST,
                     TN_OCTET);
  tn_type type = tn_site_format(site, tn_node_input(site->node, 0))->type;
  tn_source_define(source, "X_BYTES", (int64_t)tn_type_size(type));
  tn_source_define(source, "CHANNELS", weights_of(site)->shape.dims[1]);
  tn_source_define(source, "TAPS_Y", p->conv.taps[0]);
  tn_source_define(source, "TAPS_X", p->conv.taps[1]);
  tn_source_define(source, "POOLS", tn_stem_has_pool(site->node));
  tn_source_define(source, "POOL_Y", p->pool.taps[0]);
  tn_source_define(source, "POOL_X", p->pool.taps[1]);
  tn_source_define(source, "THREADS", shape->threads);
  tn_source_define(source, "RESIDENT", shape->resident);
  tn_source_define(source, "SLABS", shape->slabs);
  tn_source_define(source, "GROUPS", shape->groups);
  tn_source_define(source, "LOADS", shape->loads);
  tn_source_define(source, "PLANE_BYTES", tn_stem_plane_bytes(shape));
  tn_source_include(source, "stem.cu");
}

static int64_t step_bytes(const tn_view *view, int axis) {
  return view->strides[axis] * (int64_t)tn_type_size((tn_type)view->type);
}

static tn_stem_axis axis_of(const tn_call *call, const tn_stem_tiling *t, int i) {
  const tn_stem_params *p = call->params;
  const tn_view *x = &call->args.in[0];
  return (tn_stem_axis){.size = (int)x->dims[2 + i],
                        .conv_size = (int)p->conv_sizes[i],
                        .out_size = (int)call->args.out.dims[2 + i],
                        .stride = (int)p->conv.strides[i],
                        .dilation = (int)p->conv.dilations[i],
                        .pad = (int)p->conv.pads_before[i],
                        .pool_stride = (int)p->pool.strides[i],
                        .pool_pad = (int)p->pool.pads_before[i],
                        .bytes = step_bytes(x, 2 + i),
                        .tiles = tn_divisor_of(t->tiles[i]),
                        .tile = tn_divisor_of(t->tile[i]),
                        .sums = tn_divisor_of(t->sums[i]),
                        .patch = tn_divisor_of(t->patch[i])};
}

static tn_status configure(const tn_job *job, tn_launches *launches) {
  const tn_call *call = &job->call;
  const tn_view *x = &call->args.in[0];
  const int *options = job->choice.options;
  tn_stem_problem problem = problem_of(&job->site, call, job->choice.variant);
  tn_stem_tiling t;
  if (!tn_stem_tile(&problem, options[HEIGHT], options[WIDTH], options[GROUPS], &t))
    return tn_choice_refusal(&job->choice);
  tn_stem_launch params = {.picture = x->data,
                           .weights = job->packed,
                           .image_bytes = step_bytes(x, 0),
                           .channel_bytes = step_bytes(x, 1),
                           .pass_bytes = t.pass_rows * step_bytes(x, 2),
                           .tiles = (uint32_t)(x->dims[0] * t.tiles[0] * t.tiles[1]),
                           .y = axis_of(call, &t, 0),
                           .x = axis_of(call, &t, 1),
                           .sums = (uint32_t)(t.sums[0] * t.sums[1]),
                           .pass_rows = (uint32_t)t.pass_rows,
                           .groups = (uint32_t)t.groups,
                           .jobs = (uint32_t)t.jobs,
                           .jobs_across = tn_divisor_of(t.groups / problem.shape->groups),
                           .octets = tn_divisor_of(t.groups * TN_STEM_GROUP / TN_OCTET),
                           .taps_at = (uint32_t)t.taps_at,
                           .patch_at = (uint32_t)t.patch_at,
                           .sums_at = (uint32_t)t.sums_at,
                           .patch_pitch = (uint32_t)t.patch_pitch,

                           .sums_pitch = (uint32_t)t.sums_pitch,
                           .epilogue = tn_epilogue_of_call(call, CHANNELS_LAST)};
  tn_launch *launch = tn_launches_add(launches, "stem", t.blocks, problem.shape->threads);
  launch->splits = (uint32_t)t.splits;
  launch->shared_bytes = (uint32_t)t.shared_bytes;
  TN_LAUNCH_WITH(launch, params);
  return NULL;
}

const tn_cuda_tactic tn_cuda_stem = {
    {.name = "stem",
     .variant_count = TN_COUNT(shapes),
     .fit = fit,
     .propose = propose,
     .describe = describe,
     .packed_size = packed_size,
     .pack = pack},
    write_source,
    configure,
};
