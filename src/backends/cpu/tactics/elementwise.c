// Steps that are nothing but a program of reals, copies between layouts among them.
#include "backends/cpu/tactics/tiles.h"

static tn_fit fit(const tn_site *site, int variant) {
  (void)variant;
  const tn_node *node = site->node;
  return node->op == &tn_op_program && tn_program_is_of_floats(node->program) ? TN_FITS : TN_UNFIT;
}

static void run(const tn_job *job) { tn_run_program(job, job->call.program); }

const tn_cpu_tactic tn_cpu_elementwise = {{.name = "elementwise", .variant_count = 1, .fit = fit},
                                          run};
