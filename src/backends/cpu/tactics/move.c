// Concats, slices, pads, and the reshapes and transposes that are no views.
#include "backends/cpu/tactics/move.h"

#include <stdlib.h>

// A box as a stack of matrices, which are cut into tiles. Its first axis gives their columns.
typedef struct {
  const tn_isa *isa;
  const tn_box *box;
  int row_axis;  // 0 if there is none.
  tn_reals to, from;
  int64_t rows, height, width;
  int64_t down, across;  // The tiles of one matrix.
} copying;

static void copy_tile(void *context, int64_t index) {
  const copying *c = context;
  const tn_box_axis *axes = c->box->axes;
  int64_t column = index % c->across * c->width, row = index / c->across % c->down * c->height;
  int64_t to = row * c->to.pitch + column * c->to.step;
  int64_t from = row * c->from.pitch + column * c->from.step;
  index /= c->across * c->down;
  for (int a = 1; index && a < c->box->rank; a++) {
    if (a == c->row_axis) continue;
    to += index % axes[a].size * axes[a].to;
    from += index % axes[a].size * axes[a].from;
    index /= axes[a].size;
  }
  tn_reals_copy(c->isa, tn_reals_after(c->to, to), tn_reals_after(c->from, from),
                tn_min(c->height, c->rows - row), tn_min(c->width, axes[0].size - column));
}

// The input's innermost axis, or else the output's second.
static int choose_row_axis(const tn_box *box) {
  int nearest = tn_box_input_axis(box);
  return nearest ? nearest : box->rank > 1;
}

void tn_box_copy(const tn_job *job, const tn_box *box, float fill, tn_pool *pool) {
  enum { CROSSED_WIDTH = 64 };
  const tn_view *out = &job->call.args.out, *source = box->source;
  copying c = {tn_job_isa(job), box, choose_row_axis(box)};
  tn_box_axis columns = box->axes[0], rows = c.row_axis ? box->axes[c.row_axis] : (tn_box_axis){1};
  c.to = tn_reals_after((tn_reals){out->data, (tn_type)out->type, rows.to, columns.to}, box->to);
  c.from = source ? tn_reals_after(
                        (tn_reals){source->data, (tn_type)source->type, rows.from, columns.from},
                        box->from)
                  : (tn_reals){(char *)&fill, TN_FLOAT32};
  c.rows = rows.size;
  c.width = tn_min(columns.size, llabs(columns.from) > 1
                                     ? tn_max(CROSSED_WIDTH, TN_TASK_ELEMENTS / rows.size)
                                     : TN_TASK_ELEMENTS);
  c.height = TN_TASK_ELEMENTS / c.width;
  c.across = tn_ceil_div(columns.size, c.width);
  c.down = tn_ceil_div(rows.size, c.height);
  int64_t elements = 1;
  for (int a = 0; a < box->rank; a++) elements *= box->axes[a].size;
  tn_pool_run(elements > TN_TASK_ELEMENTS ? pool : NULL,
              elements / columns.size / rows.size * c.down * c.across, copy_tile, &c);
}

static tn_fit fit(const tn_site *site, int variant) {
  (void)variant;
  return tn_op_moves_boxes(site->node->op) && tn_site_holds_floats(site, tn_node_output(site->node))
             ? TN_FITS
             : TN_UNFIT;
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  (void)site;
  tn_boxes boxes;
  if (tn_boxes_of_call(call, &boxes)) tn_choices_add(choices, choice);
}

static void run(const tn_job *job) {
  tn_boxes boxes;
  if (!tn_boxes_of_call(&job->call, &boxes)) return;
  for (int i = 0; i < boxes.count; i++)
    tn_box_copy(job, &boxes.items[i], boxes.fill, job->site.backend->pool);
  tn_run_program(job, job->call.program);
}

const tn_cpu_tactic tn_cpu_move = {
    {.name = "move", .variant_count = 1, .fit = fit, .propose = propose}, run};
