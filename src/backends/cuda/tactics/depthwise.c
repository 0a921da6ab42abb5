// Depthwise convolutions with small, dense filters, by kernels/depthwise.cu.
#include "backends/cuda/tactics/patches.h"
#include "plan/channelwise.h"

static const struct {
  tn_patch_shape patch;
  tn_fit fit;
} VARIANTS[] = {
    {{1, 2}, TN_FITS_ANY_SHAPE},
    {{2, 7}, TN_FITS_ANY_SHAPE},
    {{1, 7}, TN_FITS},
    {{2, 4}, TN_FITS},
};

static bool read_site(const tn_site *site, int variant, tn_product *product, tn_cut *cut) {
  return tn_product_of_site(site, product) && tn_product_is_depthwise(product) &&
         tn_cut_of_window(site->node->params, tn_node_output(site->node)->info.rank,
                          VARIANTS[variant].patch, cut);
}

static tn_fit fit(const tn_site *site, int variant) {
  tn_product product;
  tn_cut cut;
  return read_site(site, variant, &product, &cut) && tn_epilogue_fits(site) ? VARIANTS[variant].fit
                                                                            : TN_UNFIT;
}

static int64_t tile_bytes(const tn_cut *cut, tn_type type) {
  return tn_cut_pixels(cut) * TN_SLICE * (int64_t)tn_type_size(type);
}

static tn_effort effort_of(const tn_cut *cut, const tn_product *product, const tn_call *call) {
  enum { SETUP = 60, PER_CHUNK = 16 };
  int64_t bytes = tile_bytes(cut, product->type);
  int64_t chunks = tn_ceil_div(bytes / TN_CHUNK_BYTES, cut->threads);
  int64_t elements = tn_view_count(&call->args.in[0]) + tn_view_count(&call->args.out);
  return (tn_effort){.blocks = tn_cut_tiles(cut) * tn_cut_slices(cut),
                     .shared_bytes = bytes,
                     .threads = cut->threads,
                     .registers = tn_cut_registers(cut),
                     .instructions = (double)(SETUP + PER_CHUNK * chunks) +
                                     tn_cut_instructions(cut, &product->rest),
                     .round_trips = 1,
                     .bytes = (double)elements * (double)tn_type_size(product->type)};
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  const tn_gpu *gpu = tn_gpu_of(site->backend);
  tn_product product;
  tn_cut cut;
  if (!read_site(site, choice.variant, &product, &cut) || !tn_cut_measure(call, &cut)) return;
  for (int i = 0; tn_cut_choose(i, &cut, &choice); i++) {
    tn_effort effort = effort_of(&cut, &product, call);
    choice.seconds = tn_effort_seconds(gpu, &effort);
    tn_choices_offer(choices, choice);
  }
}

static void describe(const tn_choice *choice, tn_phrase *phrase) {
  tn_cut_describe(VARIANTS[choice->variant].patch, choice, phrase);
}

static size_t packed_size(const tn_tactic *tactic, const tn_site *site) {
  (void)tactic;
  tn_product product;
  return tn_product_of_site(site, &product)
             ? tn_depthwise_bytes(&product, tn_round_up(product.groups, TN_SLICE))
             : 0;
}

static void pack(const tn_tactic *tactic, const tn_site *site, void *packed) {
  (void)tactic;
  tn_product product;
  if (tn_product_of_site(site, &product))
    tn_depthwise_pack(&product, tn_round_up(product.groups, TN_SLICE), packed);
}

static void write_source(const tn_site *site, int variant, tn_text *source) {
  tn_product product;
  tn_cut cut;
  if (!read_site(site, variant, &product, &cut)) return;
  tn_source_epilogue(source, site, &product.rest, product.order, TN_PATCH_LANES);
  tn_source_cut(source, &cut, product.type);
  tn_source_include(source, "depthwise.cu");
}

static tn_status configure(const tn_job *job, tn_launches *launches) {
  const tn_view *image = &job->call.args.in[0];
  tn_product product;
  tn_cut cut;
  if (!read_site(&job->site, job->choice.variant, &product, &cut) ||
      !tn_cut_measure(&job->call, &cut))
    return tn_choice_refusal(&job->choice);
  tn_cut_take_options(&job->choice, &cut);
  tn_effort effort = effort_of(&cut, &product, &job->call);
  tn_depthwise_params params = {.x = image->data,
                                .pitch = (uint32_t)tn_view_row_pitch(image, 1),
                                .tiling = tn_tiling_of_cut(&cut, job, tn_cut_slices(&cut)),
                                .epilogue = tn_epilogue_of_call(&job->call, product.order)};
  TN_LAUNCH_WITH(tn_launches_add_effort(launches, "depthwise", &effort), params);
  return NULL;
}

const tn_cuda_tactic tn_cuda_depthwise = {
    {.name = "depthwise",
     .variant_count = TN_COUNT(VARIANTS),
     .fit = fit,
     .propose = propose,
     .describe = describe,
     .packed_size = packed_size,
     .pack = pack},
    write_source,
    configure,
};
