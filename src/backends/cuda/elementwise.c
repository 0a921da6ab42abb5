// A program alone, in float32, with 16-byte accesses where the output's rows are aligned.
#include "backends/cuda/epilogue.h"

static const tn_format *output_format(const tn_site *site) {
  return tn_site_format(site, tn_node_output(site->node));
}

static int lanes(const tn_site *site) {
  return tn_schedule_has_rows(site->schedule, tn_node_output(site->node),
                              output_format(site)->order)
             ? TN_OCTET
             : 1;
}

static tn_fit fit(const tn_site *site, int variant) {
  (void)variant;
  return site->node->op == &tn_op_program && tn_epilogue_fits(site) ? TN_FITS_ANY_SHAPE : TN_UNFIT;
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  (void)site;
  if (tn_call_is_small(call)) tn_choices_add(choices, choice);
}

static void write_source(const tn_site *site, int variant, tn_text *source) {
  (void)variant;
  tn_source_epilogue(source, site, site->node->program, output_format(site)->order, lanes(site));
  tn_source_include(source, "elementwise.cu");
}

static tn_status configure(const tn_job *job, tn_launches *launches) {
  tn_epilogue epilogue = tn_epilogue_of_call(&job->call, output_format(&job->site)->order);
  int64_t pieces = tn_ceil_div(epilogue.columns, lanes(&job->site));
  tn_launch *launch = tn_launches_add(launches, "elementwise",
                                      tn_small_grid(pieces * epilogue.rows), TN_SMALL_BLOCK);
  tn_elementwise_params params = {tn_divisor_of(pieces), epilogue};
  TN_LAUNCH_WITH(launch, params);
  return NULL;
}

const tn_cuda_tactic tn_cuda_elementwise = {
    {.name = "elementwise", .variant_count = 1, .fit = fit, .propose = propose},
    write_source,
    configure,
};
