#include "backends/cuda/tactics/patches.h"

enum { TEAM = TN_SLICE / TN_PATCH_LANES };  // The threads of a patch.

static int64_t span(const tn_sweep *sweep, int64_t outputs) {
  return (outputs - 1) * sweep->stride + sweep->taps;
}

int tn_cut_registers(const tn_cut *cut) {
  int64_t held = 1 + cut->y.taps * cut->x.taps + (int64_t)cut->patch.height * cut->patch.width;
  return (int)(held * TN_PATCH_LANES) + 32;
}

static bool read_axis(const tn_window *window, int i, tn_sweep *out_sweep) {
  enum { MOST_TAPS = 31 };
  *out_sweep = (tn_sweep){.taps = window->taps[i], .stride = window->strides[i]};
  return window->dilations[i] == 1 && out_sweep->taps <= MOST_TAPS && out_sweep->stride <= 2;
}

bool tn_cut_of_window(const tn_window *window, int rank, tn_patch_shape patch, tn_cut *out_cut) {
  enum { MOST_REGISTERS = 168 };
  *out_cut = (tn_cut){.y = {.taps = 1, .stride = 1}, .channels = window->groups, .patch = patch};
  return (rank == 4 ? read_axis(window, 0, &out_cut->y) : patch.height == 1) &&
         read_axis(window, rank - 3, &out_cut->x) && tn_cut_registers(out_cut) <= MOST_REGISTERS;
}

bool tn_cut_measure(const tn_call *call, tn_cut *cut) {
  cut->images = call->args.out.dims[0];
  tn_sweeps_of_call(call, &cut->y, &cut->x);
  return tn_call_is_small(call) && tn_sweep_is_small(&cut->y) && tn_sweep_is_small(&cut->x);
}

void tn_cut_take_options(const tn_choice *choice, tn_cut *cut) {
  cut->patches_y = choice->options[TN_CUT_PATCHES_Y];
  cut->patches_x = choice->options[TN_CUT_PATCHES_X];
  cut->threads = choice->options[TN_CUT_THREADS];
}

static int64_t tile_height(const tn_cut *cut) {
  return (int64_t)cut->patches_y * cut->patch.height;
}
static int64_t tile_width(const tn_cut *cut) { return (int64_t)cut->patches_x * cut->patch.width; }

int64_t tn_cut_tiles(const tn_cut *cut) {
  return cut->images * tn_ceil_div(cut->y.out_size, tile_height(cut)) *
         tn_ceil_div(cut->x.out_size, tile_width(cut));
}

int64_t tn_cut_pixels(const tn_cut *cut) {
  return span(&cut->y, tile_height(cut)) * span(&cut->x, tile_width(cut));
}

int64_t tn_cut_pixels_inside(const tn_cut *cut) {
  return tn_min(span(&cut->y, tile_height(cut)), cut->y.size) *
         tn_min(span(&cut->x, tile_width(cut)), cut->x.size);
}

// The size of as few equal parts of `count` as have at most `most` each.
static int even_part(int64_t count, int most) {
  return (int)tn_ceil_div(count, tn_ceil_div(count, most));
}

bool tn_cut_choose(int n, tn_cut *cut, tn_choice *choice) {
  static const struct {
    int threads, rounds;  // A thread takes a patch in each round.
  } SIZES[] = {{64, 1}, {128, 1}, {256, 1}, {64, 2}, {128, 2}, {256, 2}, {128, 4}};
  if (n == TN_COUNT(SIZES)) return false;
  int rounds = SIZES[n].rounds, patches = SIZES[n].threads / TEAM * rounds;
  int64_t down = tn_ceil_div(cut->y.out_size, cut->patch.height);
  int64_t across = tn_ceil_div(cut->x.out_size, cut->patch.width), least = INT64_MAX;
  tn_cut trial = *cut;
  for (int width = 1; width <= tn_min(patches, across); width++) {
    trial.patches_x = even_part(across, width);
    trial.patches_y = even_part(down, patches / width);
    int64_t filled = (int64_t)trial.patches_y * trial.patches_x;
    int64_t teams = tn_ceil_div(filled, tn_ceil_div(filled * rounds, patches));
    trial.threads = (int)tn_round_up(teams * TEAM, 32);
    int64_t cost =
        tn_cut_tiles(&trial) * (tn_cut_pixels(&trial) + tile_height(&trial) * tile_width(&trial));
    if (cost > least) continue;
    least = cost;
    *cut = trial;
  }
  assert(cut->threads <= TN_PATCH_THREADS);
  choice->options[TN_CUT_PATCHES_Y] = cut->patches_y;
  choice->options[TN_CUT_PATCHES_X] = cut->patches_x;
  choice->options[TN_CUT_THREADS] = cut->threads;
  return true;
}

double tn_cut_instructions(const tn_cut *cut, const tn_program *program) {
  tn_patch_shape patch = cut->patch;
  int64_t taps = cut->y.taps * cut->x.taps;
  int64_t inputs = span(&cut->y, patch.height) * span(&cut->x, patch.width) * (1 + TN_PATCH_LANES);
  int64_t output = TN_PATCH_LANES * (taps + 3 * (int64_t)program->count) + 6;
  int64_t rounds = tn_ceil_div((int64_t)cut->patches_y * cut->patches_x * TEAM, cut->threads);
  return (double)(3 * taps + rounds * (30 + inputs + output * patch.height * patch.width));
}

void tn_cut_describe(tn_patch_shape patch, const tn_choice *choice, tn_phrase *phrase) {
  tn_phrase_add(phrase, " %dx%d patches%dx%d threads%d", patch.height, patch.width,
                choice->options[TN_CUT_PATCHES_Y], choice->options[TN_CUT_PATCHES_X],
                choice->options[TN_CUT_THREADS]);
}

void tn_source_cut(tn_text *source, const tn_cut *cut, tn_type type) {
  tn_source_define(source, "X_TYPE", type);
  tn_source_define(source, "TAPS_Y", cut->y.taps);
  tn_source_define(source, "TAPS_X", cut->x.taps);
  tn_source_define(source, "STRIDE_Y", cut->y.stride);
  tn_source_define(source, "STRIDE_X", cut->x.stride);
  tn_source_define(source, "PATCH_Y", cut->patch.height);
  tn_source_define(source, "PATCH_X", cut->patch.width);
}

tn_tiling tn_tiling_of_cut(const tn_cut *cut, const tn_job *job, int64_t shares) {
  return (tn_tiling){.weights = job->packed,
                     .weight_row = (uint32_t)tn_round_up(cut->channels, TN_SLICE),
                     .rows = tn_axis_of(&cut->y),
                     .columns = tn_axis_of(&cut->x),
                     .shares = tn_divisor_of(shares),
                     .tiles_x = tn_divisor_of(tn_ceil_div(cut->x.out_size, tile_width(cut))),
                     .tiles_y = tn_divisor_of(tn_ceil_div(cut->y.out_size, tile_height(cut))),
                     .patches_x = tn_divisor_of(cut->patches_x),
                     .patches_y = (uint32_t)cut->patches_y,
                     .width = tn_divisor_of(span(&cut->x, tile_width(cut))),
                     .pixels = (uint32_t)tn_cut_pixels(cut),
                     .reverse = job->position % 2 == 1};
}
