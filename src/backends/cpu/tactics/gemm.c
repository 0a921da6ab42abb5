// Convolutions and matrix products, term by term, with weights that are packed once.
#include "backends/cpu/tactics/panels.h"

static int64_t depth_of(const tn_product *p) { return tn_product_taps(p) * p->channels; }

// Of one group.
static int64_t panels_size(const tn_isa *isa, const tn_product *p) {
  return tn_panels_size(isa, depth_of(p), p->outputs);
}

static tn_fit fit(const tn_site *site, int variant) {
  (void)variant;
  tn_product p;
  return tn_product_of_site(site, &p) && p.weights && !tn_product_is_depthwise(&p) ? TN_FITS
                                                                                   : TN_UNFIT;
}

// About the share of the taps that lie in the image.
static double share_inside(const tn_sweep *sweep) {
  double outside = (double)(sweep->pad_before + sweep->pad_after);
  return fmax(1 - outside / (double)(sweep->taps * sweep->out_size), 1 / (double)sweep->taps);
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  tn_product p;
  if (!tn_product_of_site(site, &p) || !tn_product_measure(call, &p)) return;
  double rows = (double)p.pixels * share_inside(&p.y) * share_inside(&p.x);
  choice.seconds *= tn_multiplication_cost(rows, depth_of(&p), p.groups * p.outputs);
  tn_choices_add(choices, choice);
}

// The panels of each group, and then all the biases.
static size_t packed_size(const tn_tactic *tactic, const tn_site *site) {
  tn_product p;
  if (!tn_product_of_site(site, &p)) return 0;
  return (size_t)(p.groups * (panels_size(tn_tactic_isa(tactic), &p) + p.outputs)) * sizeof(float);
}

static void pack_group(const tn_isa *isa, const tn_product *p, int64_t group, float *panels) {
  int64_t taps = tn_product_taps(p), depth = depth_of(p);
  bool is_matrix = p->weights->shape.rank == 2;
  // A row for each channel, and a column for each output.
  tn_reals weights = {p->weights->data, p->weights->type, is_matrix ? p->outputs : taps,
                      is_matrix ? 1 : depth};
  for (int64_t column = 0; column < p->outputs; column += isa->panel_width) {
    tn_reals panel = tn_panel_at(isa, panels, depth, p->outputs, column);
    for (int64_t tap = 0; tap < taps; tap++)
      tn_reals_copy(isa, tn_reals_after(panel, tap * p->channels * panel.pitch),
                    tn_reals_after(weights, (group * p->outputs + column) * weights.step + tap),
                    p->channels, tn_min(panel.pitch, p->outputs - column));
  }
}

static void pack(const tn_tactic *tactic, const tn_site *site, void *packed) {
  const tn_isa *isa = tn_tactic_isa(tactic);
  tn_product p;
  if (!tn_product_of_site(site, &p)) return;
  float *next = packed;
  for (int64_t group = 0; group < p.groups; group++, next += panels_size(isa, &p))
    pack_group(isa, &p, group, next);
  for (int64_t output = 0; output < p.groups * p.outputs; output++)
    next[output] = tn_product_bias(&p, output);
}

typedef struct {
  tn_product product;
  tn_multiplication first;  // Of the first group.
} work;

static void compute(const void *context, tn_tile tile, const tn_sink *sink) {
  const work *w = context;
  const tn_product *p = &w->product;
  tn_multiplication m = w->first;
  int64_t group = tile.column / p->outputs;
  m.x += group * p->channels;
  m.panels += group * panels_size(m.isa, p);
  m.biases += group * p->outputs;
  tile.column -= group * p->outputs;
  tn_multiply_tile(&m, tile, sink);
}

static void run(const tn_job *job) {
  work w;
  tn_product *p = &w.product;
  tn_multiplication *m = &w.first;
  if (!tn_product_of_site(&job->site, p) || !tn_product_measure(&job->call, p)) return;
  tn_product_take_residual(&job->site, TN_FLOAT32, p);
  *m = (tn_multiplication){
      tn_job_isa(job), (const float *)job->call.args.in[0].data, p->pitch, p->channels, p->y, p->x,
      job->packed};
  if (tn_product_is_pointwise(p)) tn_multiplication_of_rows(m, p->pixels);
  m->biases = m->panels + p->groups * panels_size(m->isa, p);
  tn_epilogue e;
  tn_epilogue_init(&e, job, p->order, 1, &p->rest);
  tn_epilogue_fill_sink(&e, p->residual);
  tn_pool *pool = job->site.backend->pool;
  tn_run_tiles(&e, tn_multiplication_tiling(m, pool, p->groups, p->pixels, p->outputs), compute,
               &w);
}

const tn_cpu_tactic tn_cpu_gemm = {{.name = "gemm",
                                    .variant_count = 1,
                                    .fit = fit,
                                    .propose = propose,
                                    .packed_size = packed_size,
                                    .pack = pack},
                                   run};
