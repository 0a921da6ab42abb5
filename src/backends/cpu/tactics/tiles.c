#include "backends/cpu/tactics/tiles.h"

typedef struct {
  const tn_epilogue *e;
  tn_tiling tiling;
  tn_tile_fn compute;
  const void *context;
  int64_t down, across;  // The tiles of one section.
  int64_t all_across;
} work;

static void compute_at(const work *w, tn_tile tile, float *data, int64_t pitch) {
  tn_sink sink = w->e->sink;
  sink.data = data;
  sink.pitch = pitch;
  if (sink.residual) sink.residual += tile.row * sink.residual_pitch + tile.column;
  w->compute(w->context, tile, &sink);
}

static bool compute_in_place(const work *w, tn_tile tile) {
  float *rows = tn_matrix_rows(&w->e->out, tile);
  if (!rows) return false;
  compute_at(w, tile, rows, w->e->out.first.pitch);
  tn_epilogue_finish(w->e, tile, NULL);
  return true;
}

// For an output that kernels cannot write.
static __attribute__((noinline)) void compute_on_stack(const work *w, tn_tile tile) {
  _Alignas(64) float stage[TN_WIDEST_TILE];
  tn_reals results = tn_reals_of_rows(stage, tile.columns);
  int64_t end = tile.row + tile.rows,
          height = tn_even_part(tile.rows, TN_WIDEST_TILE / tile.columns, 1);
  for (; tile.row < end; tile.row += height) {
    tile.rows = tn_min(height, end - tile.row);
    if (compute_in_place(w, tile)) continue;
    compute_at(w, tile, stage, tile.columns);
    tn_epilogue_finish(w->e, tile, &results);
  }
}

// Gives the start of the nth part, when each section is cut into `parts` of at most `most`.
static int64_t cut(int64_t n, int64_t section, int64_t parts, int64_t most, int64_t *out_size) {
  int64_t start = n % parts * most;
  *out_size = tn_min(most, section - start);
  return n / parts * section + start;
}

// Columns vary fastest, so a thread keeps to its own rows from one step to the next.
static void task(void *context, int64_t index) {
  const work *w = context;
  const tn_tiling *t = &w->tiling;
  tn_tile tile;
  tile.row = cut(index / w->all_across, t->section_rows, w->down, t->rows, &tile.rows);
  tile.column =
      cut(index % w->all_across, t->section_columns, w->across, t->columns, &tile.columns);
  if (!w->compute)
    tn_epilogue_finish(w->e, tile, NULL);
  else if (!compute_in_place(w, tile))
    compute_on_stack(w, tile);
}

tn_tiling tn_tiling_by_size(const tn_epilogue *e, int64_t most_columns) {
  int64_t columns = e->out.columns;
  if (columns > most_columns) columns = tn_even_part(columns, most_columns, e->isa->panel_width);
  return (tn_tiling){tn_even_part(e->out.rows, TN_TASK_ELEMENTS / columns, 1), columns};
}

void tn_run_tiles(const tn_epilogue *e, tn_tiling tiling, tn_tile_fn compute, const void *context) {
  tn_pool *pool = e->job->site.backend->pool;
  if (!tiling.section_rows) tiling.section_rows = e->out.rows;
  if (!tiling.section_columns) tiling.section_columns = e->out.columns;
  work w = {e,
            tiling,
            compute,
            context,
            tn_ceil_div(tiling.section_rows, tiling.rows),
            tn_ceil_div(tiling.section_columns, tiling.columns)};
  w.all_across = e->out.columns / tiling.section_columns * w.across;
  if (compute || e->program)
    tn_pool_run(pool, e->out.rows / tiling.section_rows * w.down * w.all_across, task, &w);
  tn_call_finish(&e->job->call, e->afterwards, pool);
}

void tn_run_program(const tn_job *job, const tn_program *program) {
  enum { CROSSED_COLUMNS = 128 };
  if (!program || !program->count) return;
  const tn_call *call = &job->call;
  int order[TN_MAX_RANK];
  tn_view_order(&call->args.out, order);
  int column_axes = tn_most_column_axes(&call->args.out, order);
  for (int i = 0; i < call->operand_count; i++)
    column_axes = (int)tn_min(column_axes, tn_most_column_axes(&call->operands[i], order));
  tn_epilogue e;
  tn_epilogue_init(&e, job, order, column_axes, program);
  int64_t most =
      e.is_crossed ? tn_max(CROSSED_COLUMNS, TN_TASK_ELEMENTS / e.out.rows) : TN_TASK_ELEMENTS;
  tn_run_tiles(&e, tn_tiling_by_size(&e, most), NULL, NULL);
}
