// Pools over whole images, by kernels/global_pool.cu.
#include "backends/cuda/tactics/pooling.h"
#include "plan/channelwise.h"

static tn_fit fit(const tn_site *site, int variant) {
  (void)variant;
  tn_pool_kind pool;
  return tn_pool_of_site(site, &pool) && pool.is_global && tn_epilogue_fits(site)
             ? TN_FITS_ANY_SHAPE
             : TN_UNFIT;
}

// Wide slices read whole cache lines; narrow ones are more, and so fill a GPU at a small batch.
static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  enum { WIDEST = 128 };
  const tn_view *image = &call->args.in[0];
  int64_t octets = tn_ceil_div(image->dims[1], TN_OCTET);
  int *options = choice.options;
  options[TN_POOL_PARTS] = options[TN_POOL_GROUP] = 1;
  for (int wide = 1; wide <= WIDEST && wide < 2 * octets && tn_call_is_small(call); wide *= 2) {
    for (int threads = 128; threads <= TN_POOL_THREADS; threads *= 2) {
      tn_pooling pooling;
      options[TN_POOL_SLICES] = (int)tn_ceil_div(octets, wide);
      options[TN_POOL_BLOCK] = threads;
      if (!tn_pooling_of(image, options, &pooling)) continue;
      tn_effort effort = tn_pooling_effort(&pooling, image, threads);
      choice.seconds = tn_effort_seconds(tn_gpu_of(site->backend), &effort);
      tn_choices_offer(choices, choice);
    }
  }
}

static void write_source(const tn_site *site, int variant, tn_text *source) {
  (void)variant;
  const tn_node *node = site->node;
  tn_source_epilogue(source, site, node->program ? node->program : &(tn_program){0},
                     tn_format_with_innermost(0, &tn_node_output(node)->info, 1, false).order, 1);
  tn_source_define(source, "X_TYPE", tn_site_format(site, tn_node_input(node, 0))->type);
  tn_source_define(source, "IS_MAXIMUM", node->op == &tn_op_global_max_pool);
  tn_source_include(source, "global_pool.cu");
}

static tn_status configure(const tn_job *job, tn_launches *launches) {
  const tn_view *image = &job->call.args.in[0];
  tn_format rows = tn_format_with_innermost(0, &tn_node_output(job->site.node)->info, 1, false);
  tn_global_pool_params params = {.epilogue = tn_epilogue_of_call(&job->call, rows.order)};
  if (!tn_pooling_of(image, job->choice.options, &params.pooling))
    return tn_choice_refusal(&job->choice);
  tn_effort effort = tn_pooling_effort(&params.pooling, image, job->choice.options[TN_POOL_BLOCK]);
  TN_LAUNCH_WITH(tn_launches_add_effort(launches, "global_pool", &effort), params);
  return NULL;
}

const tn_cuda_tactic tn_cuda_global_pool = {
    {.name = "global-pool",
     .variant_count = 1,
     .fit = fit,
     .propose = propose,
     .describe = tn_pooling_describe},
    write_source,
    configure,
};
