// A depthwise convolution with the 1x1 convolution before it, by kernels/expansion.cu.
#include "backends/cuda/kernels/expansion.h"

#include "backends/cuda/tactics/activation.h"
#include "backends/cuda/tactics/patches.h"
#include "ops/image/expansion.kernel.h"
#include "plan/channelwise.h"

enum { BLOCK_SLICES = TN_CUT_OPTIONS };  // The last option.
enum { HALF = 2, PLACE_BYTES = 8 };

static const struct {
  tn_patch_shape patch;
  tn_fit fit;
} VARIANTS[] = {
    {{1, 2}, TN_FITS_ANY_SHAPE},
    {{1, 7}, TN_FITS_ANY_SHAPE},
    {{2, 7}, TN_FITS},
    {{1, 4}, TN_FITS},
};

// One of the two layers, whose biases follow its weights among the inputs.
static tn_product layer_of(const tn_site *site, int input, bool is_depthwise) {
  const tn_tensor *weights = tn_node_input(site->node, input)->info.constant;
  const int64_t *dims = weights->shape.dims;
  return (tn_product){.weights = weights,
                      .biases = {tn_node_input(site->node, input + 1)->info.constant},
                      .groups = is_depthwise ? dims[0] : 1,
                      .channels = dims[1],
                      .outputs = is_depthwise ? 1 : dims[0],
                      .y.taps = dims[2],
                      .x.taps = dims[3]};
}

static int64_t narrow_channels(const tn_site *site) {
  return tn_node_input(site->node, TN_EXPANSION_WEIGHTS)->info.dims[1].value;
}

static int64_t steps_of(const tn_site *site) { return tn_ceil_div(narrow_channels(site), TN_SLAB); }

static int64_t slice_bytes(const tn_site *site) {
  return TN_SLICE * ((int64_t)sizeof(float) + steps_of(site) * TN_SLAB * HALF);
}

static const tn_program *program_of(const tn_site *site) {
  static const tn_program none = {0};
  return site->node->program ? site->node->program : &none;
}

static const int ORDER[] = {0, 2, 3, 1};

static bool read_site(const tn_site *site, int variant, tn_cut *cut) {
  return site->node->op == &tn_op_expanded_depthwise &&
         tn_cut_of_window(site->node->params, 4, VARIANTS[variant].patch, cut);
}

static tn_fit fit(const tn_site *site, int variant) {
  tn_cut cut;
  return read_site(site, variant, &cut) && tn_epilogue_fits(site) ? VARIANTS[variant].fit
                                                                  : TN_UNFIT;
}

static size_t filter_bytes(const tn_site *site) {
  tn_product filters = layer_of(site, 1, true);
  return tn_depthwise_bytes(&filters, tn_round_up(filters.groups, TN_SLICE));
}

static size_t packed_size(const tn_tactic *tactic, const tn_site *site) {
  (void)tactic;
  int64_t slices = tn_ceil_div(layer_of(site, 1, true).groups, TN_SLICE);
  return filter_bytes(site) + (size_t)(slices * slice_bytes(site));
}

// Where mma.sync wants a weight, among those of its slice. A quad's thread gets an octet of
// outputs.
static int64_t fragment_index(int64_t output, int64_t channel) {
  int64_t column = output / 8 * 2 + output % 2, matrix = output % 8 / 2;
  int64_t lane = 4 * column + channel % 8 / 2, word = matrix % 2 * 2 + channel % TN_SLAB / 8;
  return (((channel / TN_SLAB * 2 + matrix / 2) * 32 + lane) * 4 + word) * 2 + channel % 2;
}

static void pack(const tn_tactic *tactic, const tn_site *site, void *packed) {
  (void)tactic;
  tn_product filters = layer_of(site, 1, true), layer = layer_of(site, TN_EXPANSION_WEIGHTS, false);
  tn_depthwise_pack(&filters, tn_round_up(filters.groups, TN_SLICE), packed);
  char *slices = (char *)packed + filter_bytes(site);
  for (int64_t output = 0; output < layer.outputs; output++) {
    float *biases = (float *)(slices + output / TN_SLICE * slice_bytes(site)), weight;
    biases[output % TN_SLICE] = tn_product_bias(&layer, output);
    for (int64_t channel = 0; channel < layer.channels; channel++) {
      tn_product_weights(&layer, output, 0, channel, 1, &weight);
      tn_put_real(TN_FLOAT16, biases + TN_SLICE, fragment_index(output % TN_SLICE, channel),
                  weight);
    }
  }
}

// Lays out a block's shared memory.
static tn_effort plan(const tn_site *site, const tn_cut *cut, int block_slices,
                      tn_expansion_launch *p) {
  enum { SETUP = 250, PER_CHUNK = 22, PER_SLAB = 110, PER_STEP = 24, PER_SLICE = 60 };
  int64_t steps = steps_of(site), chunks = steps * TN_SLAB * HALF / TN_CHUNK_BYTES;
  int64_t pixels = tn_round_up(tn_cut_pixels_inside(cut), TN_SLAB);
  *p = (tn_expansion_launch){.slice_chunks = (uint32_t)(slice_bytes(site) / TN_CHUNK_BYTES),
                             .chunks = tn_divisor_of(chunks),
                             .real_chunks = (uint32_t)(narrow_channels(site) / TN_OCTET),
                             .slices = (uint32_t)tn_cut_slices(cut),
                             .block_slices = (uint32_t)block_slices,
                             .weights_at = (uint32_t)(tn_cut_pixels(cut) + 1) * TN_SLICE * HALF};
  p->places_at = p->weights_at + (uint32_t)slice_bytes(site);
  p->pixels_at = p->places_at + (uint32_t)pixels * PLACE_BYTES;
  int64_t slabs = tn_ceil_div(pixels / TN_SLAB, cut->threads / 32);
  double slice = (double)(PER_SLICE + slabs * (PER_SLAB + PER_STEP * steps)) +
                 tn_cut_instructions(cut, program_of(site));
  int64_t blocks = tn_cut_tiles(cut) * tn_ceil_div(p->slices, block_slices);
  int64_t cached = blocks * (pixels * chunks * TN_CHUNK_BYTES + block_slices * slice_bytes(site));
  int64_t written = cut->images * cut->y.out_size * cut->x.out_size * cut->channels * HALF;
  return (tn_effort){
      .blocks = blocks,
      .shared_bytes = p->pixels_at + pixels * (chunks + 1) * TN_CHUNK_BYTES,
      .threads = cut->threads,
      .registers = 128,
      .instructions = (double)(SETUP + PER_CHUNK * tn_ceil_div(pixels * chunks, cut->threads)) +
                      block_slices * slice,
      .round_trips = 1,
      .bytes = (double)written + (double)cached / TN_CACHE_GAIN};
}

// For one tile: the numbers of slices to a block that the model likes best.
static void propose_slices(const tn_site *site, const tn_cut *cut, tn_choice choice,
                           tn_choices *choices) {
  tn_choice best = {.seconds = INFINITY}, second = best;
  int64_t slices = tn_cut_slices(cut);
  for (int64_t shares = 1; shares <= slices;) {
    tn_expansion_launch p;
    int count = choice.options[BLOCK_SLICES] = (int)tn_ceil_div(slices, shares);
    tn_effort effort = plan(site, cut, count, &p);
    choice.seconds = tn_effort_seconds(tn_gpu_of(site->backend), &effort);
    if (choice.seconds < second.seconds) second = choice;
    if (choice.seconds < best.seconds) second = best, best = choice;
    shares = count > 1 ? tn_ceil_div(slices, count - 1) : slices + 1;
  }
  tn_choices_offer(choices, best);
  tn_choices_offer(choices, second);
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  tn_cut cut;
  if (!read_site(site, choice.variant, &cut) || !tn_cut_measure(call, &cut)) return;
  for (int i = 0; tn_cut_choose(i, &cut, &choice); i++) propose_slices(site, &cut, choice, choices);
}

static void describe(const tn_choice *choice, tn_phrase *phrase) {
  tn_cut_describe(VARIANTS[choice->variant].patch, choice, phrase);
  tn_phrase_add(phrase, " slices%d", choice->options[BLOCK_SLICES]);
}

static void write_source(const tn_site *site, int variant, tn_text *source) {
  tn_cut cut;
  if (!read_site(site, variant, &cut)) return;
  const tn_activation *f = &((const tn_expansion_params *)site->node->params)->activation;
  tn_source_epilogue(source, site, program_of(site), ORDER, TN_PATCH_LANES);
  tn_source_cut(source, &cut, TN_FLOAT16);
  tn_source_activation(source, "ACTIVATION", f);
  tn_source_include(source, "expansion.cu");
}

static tn_status configure(const tn_job *job, tn_launches *launches) {
  const tn_view *image = &job->call.args.in[0];
  tn_cut cut;
  if (!read_site(&job->site, job->choice.variant, &cut) || !tn_cut_measure(&job->call, &cut))
    return tn_choice_refusal(&job->choice);
  tn_cut_take_options(&job->choice, &cut);
  tn_expansion_launch p;
  tn_effort effort = plan(&job->site, &cut, job->choice.options[BLOCK_SLICES], &p);
  p.x = image->data;
  p.pitch = (uint32_t)tn_view_row_pitch(image, 1);
  p.weights = (const char *)job->packed + filter_bytes(&job->site);
  p.tiling = tn_tiling_of_cut(&cut, job, tn_ceil_div(p.slices, p.block_slices));
  p.epilogue = tn_epilogue_of_call(&job->call, ORDER);
  TN_LAUNCH_WITH(tn_launches_add_effort(launches, "expansion", &effort), p);
  return NULL;
}

const tn_cuda_tactic tn_cuda_expansion = {
    {.name = "expansion",
     .variant_count = TN_COUNT(VARIANTS),
     .fit = fit,
     .propose = propose,
     .describe = describe,
     .packed_size = packed_size,
     .pack = pack},
    write_source,
    configure,
};
