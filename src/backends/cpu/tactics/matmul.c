// Matrix products whose right operand is read where it lies, and packed a block at a time. That is
// the only way for one that is no constant, and it spares large weights a second copy in memory.
#include "backends/cpu/tactics/panels.h"

enum { BLOCK_DEPTH = 256, BLOCK_COLUMNS = 64 };

static tn_fit fit(const tn_site *site, int variant) {
  (void)variant;
  tn_product p;
  return site->node->op == &tn_op_matmul && tn_product_of_site(site, &p) ? TN_FITS : TN_UNFIT;
}

// With this many rows, packing again at each run costs under a tenth of the time.
static bool saves_memory_cheaply(const tn_product *p) {
  enum { FEWEST_ROWS = 96, FEWEST_BYTES = 1 << 20 };
  return p->weights->type == TN_FLOAT32 && p->weights->bytes >= FEWEST_BYTES &&
         p->pixels >= FEWEST_ROWS;
}

// The workspace is for biases of another type.
static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  tn_product p;
  if (!tn_product_of_site(site, &p) || !tn_product_measure(call, &p)) return;
  choice.seconds *= tn_multiplication_cost((double)p.pixels, p.channels, p.outputs);
  if (p.weights) choice.seconds *= saves_memory_cheaply(&p) ? 0.9 : 1.1;
  if (p.biases[1] && p.biases[1]->type != TN_FLOAT32)
    choice.workspace = (size_t)p.outputs * sizeof(float);
  tn_choices_add(choices, choice);
}

typedef struct {
  const tn_isa *isa;
  tn_product product;
  const float *x, *biases;
  tn_matrix right;  // Batch below batch.
} work;

static void pack_block(const work *w, tn_tile block, float *panels) {
  const int64_t width = w->isa->panel_width;
  const float *rows = tn_matrix_rows(&w->right, block);
  const int64_t whole = rows ? block.columns / width : 0;
  if (whole) w->isa->pack_rows(rows, w->right.first.pitch, block.rows, whole, panels);
  for (int64_t column = whole * width; column < block.columns; column += width) {
    tn_reals panel = tn_panel_at(w->isa, panels, block.rows, block.columns, column);
    tn_tile part = {block.row, block.column + column, block.rows,
                    tn_min(panel.pitch, block.columns - column)};
    // The spare lanes reach no result, but a subnormal number there would be slow.
    if (part.columns < panel.pitch)
      memset(panel.data, 0, (size_t)(block.rows * panel.pitch) * sizeof(float));
    tn_matrix_read(w->isa, &w->right, part, panel);
  }
}

// Asks the cache for some rows of a block of constant weights, if there are such rows. GCC would
// drop the calls of a function that does nothing else.
static inline __attribute__((always_inline)) void fetch_rows(const work *w, tn_tile block,
                                                             int64_t first, int64_t count) {
  enum { LINE = 16, SECOND_LEVEL = 2 };
  const tn_product *p = &w->product;
  int64_t end = tn_min(block.row + first + count, p->channels);
  int64_t last = tn_min(block.column + block.columns, p->outputs) - 1;
  if (!p->weights || p->weights->type != TN_FLOAT32 || last < block.column) return;
  for (int64_t row = block.row + first; row < end; row++)
    for (int64_t column = block.column; column < last + LINE; column += LINE)
      __builtin_prefetch((const float *)p->weights->data + row * p->outputs + tn_min(column, last),
                         0, SECOND_LEVEL);
}

static void multiply_block(const work *w, tn_tile tile, int64_t first, tn_tile next, tn_strips s) {
  const int64_t pitch = w->product.pitch;
  const int64_t share = tn_ceil_div(next.rows, tn_ceil_div(tile.rows, TN_STRIP_ROWS));
  tn_stretch stretch = {.depth = s.depth};
  s.stretches = &stretch;
  s.stretch_count = 1;
  const tn_sink sink = s.sink;
  const float *start = s.start;
  for (int64_t done = 0, strip = 0; done < tile.rows; done += s.rows, strip++) {
    s.rows = tn_strip_height(tile.rows - done);
    for (int r = 0; r < s.rows; r++) stretch.rows[r] = w->x + (tile.row + done + r) * pitch + first;
    s.start = start + done * s.start_pitch;
    s.sink = tn_sink_from(sink, done, 0);
    fetch_rows(w, next, strip * share, share);
    w->isa->multiply(&s);
  }
}

static void compute(const void *context, tn_tile tile, const tn_sink *sink) {
  static const float zeros[BLOCK_COLUMNS];
  _Alignas(64) float panels[BLOCK_DEPTH * BLOCK_COLUMNS];
  const work *w = context;
  const tn_product *p = &w->product;
  const int64_t top = tile.row / (p->pixels / p->batches) * p->channels;
  const int64_t depth = tn_even_part(p->channels, BLOCK_DEPTH, 1);
  tn_strips s = {.count = 1,
                 .panels = panels,
                 .columns = tile.columns,
                 .start = w->biases ? w->biases + tile.column : zeros};
  for (int64_t first = 0; first < p->channels; first += depth) {
    bool is_last = first + depth >= p->channels;
    s.depth = tn_min(depth, p->channels - first);
    s.sink = is_last ? *sink : tn_plain_sink(sink->data, sink->pitch);
    pack_block(w, (tn_tile){top + first, tile.column, s.depth, tile.columns}, panels);
    // After the last block comes the first of the tile to the right.
    tn_tile next = {is_last ? 0 : first + depth, tile.column + is_last * tile.columns, depth,
                    tile.columns};
    multiply_block(w, tile, first, next, s);
    s.start = sink->data;
    s.start_pitch = sink->pitch;
  }
}

static void run(const tn_job *job) {
  enum { TALLEST = 384 };
  work w = {tn_job_isa(job), .x = (const float *)job->call.args.in[0].data};
  tn_product *p = &w.product;
  if (!tn_product_of_site(&job->site, p) || !tn_product_measure(&job->call, p)) return;
  tn_product_take_residual(&job->site, TN_FLOAT32, p);
  tn_view right = p->batches > 1 ? tn_product_right_operand(&job->call) : job->call.args.in[1];
  tn_matrix_init(&w.right, &right, tn_format_row_major(0, right.rank).order, 1);
  const tn_tensor *biases = p->biases[1];
  if (biases)
    w.biases = tn_floats_of(w.isa, biases->data, biases->type, p->outputs, job->workspace);
  tn_epilogue e;
  tn_epilogue_init(&e, job, p->order, 1, &p->rest);
  tn_epilogue_fill_sink(&e, p->residual);
  int64_t rows = p->pixels / p->batches;
  tn_tiling tiling = {tn_even_part(rows, TALLEST, TN_STRIP_ROWS), BLOCK_COLUMNS, rows, p->outputs};
  tn_tiling_refine(&tiling, w.isa, job->site.backend->pool, p->batches, p->channels);
  tn_run_tiles(&e, tiling, compute, &w);
}

const tn_cpu_tactic tn_cpu_matmul = {
    {.name = "matmul", .variant_count = 1, .fit = fit, .propose = propose}, run};
