#include "backends/cpu/tactics/panels.h"

// A tile's sums are taken a chunk of terms at a time. The strip's share of a chunk stays in the
// first-level cache while it meets each panel, and the panels' share stays in the second while it
// meets each strip.
enum { CHUNK_DEPTH = 256, CHUNK_TAPS = 64, CHUNK_FLOATS = 32768, WIDEST = 256, TALLEST = 288 };

static const float zeros[CHUNK_DEPTH];  // Stand for the padding, and for absent biases.
static_assert(WIDEST <= CHUNK_DEPTH, "there are zeros for a tile's biases");

static int64_t depth_of(const tn_multiplication *m) {
  return m->vertical.taps * m->horizontal.taps * m->channels;
}

void tn_multiplication_of_rows(tn_multiplication *m, int64_t rows) {
  m->vertical = (tn_sweep){.size = 1, .out_size = 1, .taps = 1, .stride = 1, .dilation = 1};
  m->horizontal = (tn_sweep){.size = rows, .out_size = rows, .taps = 1, .stride = 1, .dilation = 1};
}

void tn_tiling_refine(tn_tiling *t, const tn_isa *isa, const tn_pool *pool, int64_t sections,
                      int64_t depth) {
  enum { TASKS_PER_THREAD = 4, LEAST_WORK = 1 << 16 };
  const int64_t threads = tn_pool_threads(pool), width = isa->panel_width;
  while (threads > 1 && t->rows * t->columns * depth > 2L * LEAST_WORK) {
    int64_t tasks = sections * tn_ceil_div(t->section_rows, t->rows) *
                    tn_ceil_div(t->section_columns, t->columns);
    if (tasks >= TASKS_PER_THREAD * threads) return;
    if (t->columns > width && (t->columns > t->rows / 4 || t->rows == TN_STRIP_ROWS))
      t->columns = tn_round_up(t->columns / 2, width);
    else if (t->rows > TN_STRIP_ROWS)
      t->rows = tn_round_up(t->rows / 2, TN_STRIP_ROWS);
    else
      return;
  }
}

tn_tiling tn_multiplication_tiling(tn_multiplication *m, const tn_pool *pool, int64_t sections,
                                   int64_t rows, int64_t columns) {
  int64_t depth = depth_of(m), width = m->isa->panel_width;
  int64_t most_columns = tn_min(CHUNK_FLOATS / tn_min(depth, CHUNK_DEPTH), WIDEST) / width * width;
  tn_tiling t = {0, tn_even_part(columns, most_columns, width), rows, columns};
  // Tall tiles fetch the panels less often, and short ones are still cached for their epilogue.
  m->is_streamed = depth * columns > CHUNK_FLOATS;
  int64_t most_rows = m->is_streamed ? TALLEST : TN_TASK_ELEMENTS / tn_min(t.columns, columns);
  t.rows = tn_even_part(rows, most_rows, TN_STRIP_ROWS);
  tn_tiling_refine(&t, m->isa, pool, sections, depth);
  return t;
}

// Whole taps, or some channels of one.
typedef struct {
  int64_t tap_y, tap_x, taps, channel, channels;
} chunk;

// Where a window's first tap lies, which may be in the padding.
typedef struct {
  int64_t y, x, offset;
} corner;

static corner corner_at(const tn_multiplication *m, const tn_cursor *at) {
  const tn_sweep *v = &m->vertical, *h = &m->horizontal;
  int64_t y = at->y * v->stride - v->pad_before, x = at->x * h->stride - h->pad_before;
  return (corner){y, x, ((at->image * v->size + y) * h->size + x) * m->pitch};
}

// How many windows from this one on lie in its line, with none of them reaching past the sides.
static int64_t count_inner(const tn_multiplication *m, const tn_cursor *at) {
  const tn_sweep *h = &m->horizontal;
  int64_t x = at->x * h->stride - h->pad_before;
  int64_t room = h->size - 1 - x - (h->taps - 1) * h->dilation;
  if (x < 0 || room < 0) return 0;
  return tn_min((h->stride == 1 ? room : room / h->stride) + 1, h->out_size - at->x);
}

// Leaves out the taps that lie in the padding for every row. With `joins`, neighbouring taps are
// one stretch.
static int list_stretches(const tn_multiplication *m, const corner *corners, int rows, chunk c,
                          bool joins, tn_stretch *stretches) {
  const tn_sweep *v = &m->vertical, *h = &m->horizontal;
  int count = 0;
  for (int64_t run; c.taps; c.taps -= run) {
    run = joins ? tn_min(h->taps - c.tap_x, c.taps) : 1;
    int64_t down = c.tap_y * v->dilation, right = c.tap_x * h->dilation;
    int64_t offset = (down * h->size + right) * m->pitch + c.channel;
    tn_stretch *stretch = &stretches[count];
    stretch->first = (c.tap_y * h->taps + c.tap_x) * m->channels + c.channel;
    stretch->depth = run * c.channels;
    bool is_needed = false;
    for (int r = 0; r < rows; r++) {
      bool is_inside = (uint64_t)(corners[r].y + down) < (uint64_t)v->size &&
                       (uint64_t)(corners[r].x + right) < (uint64_t)h->size;
      stretch->rows[r] = is_inside ? m->x + (corners[r].offset + offset) : zeros;
      is_needed |= is_inside;
    }
    count += is_needed;
    if ((c.tap_x += run) == h->taps) c.tap_x = 0, c.tap_y++;
  }
  return count;
}

static void choose_strips(int64_t left, int64_t inner, tn_strips *s) {
  int64_t whole = left / TN_STRIP_ROWS - (left % TN_STRIP_ROWS != 0);
  s->rows = tn_strip_height(left);
  s->count = tn_max(tn_min(whole, inner / TN_STRIP_ROWS), 1);
}

static void multiply_chunk(const tn_multiplication *m, tn_tile tile, chunk c, tn_strips s) {
  const tn_sweep *h = &m->horizontal;
  tn_stretch stretches[CHUNK_TAPS];
  tn_cursor at = tn_cursor_at(tile.row, m->vertical.out_size, h->out_size);
  bool taps_adjoin = h->dilation == 1 && m->pitch == c.channels;
  s.stretches = stretches;
  s.advance = TN_STRIP_ROWS * h->stride * m->pitch;
  for (int64_t left = tile.rows;;) {
    int64_t inner = count_inner(m, &at);
    choose_strips(left, inner, &s);
    corner corners[TN_STRIP_ROWS];
    for (int r = 0; r < s.rows; r++, tn_cursor_advance(&at, 1)) corners[r] = corner_at(m, &at);
    tn_cursor_advance(&at, (s.count - 1) * s.rows);
    s.stretch_count =
        list_stretches(m, corners, s.rows, c, taps_adjoin && inner >= s.rows, stretches);
    m->isa->multiply(&s);
    int64_t done = s.count * s.rows;
    if (!(left -= done)) return;
    s.start += done * s.start_pitch;
    s.sink = tn_sink_from(s.sink, done, 0);
    s.ahead += s.count * s.share;
  }
}

void tn_multiply_tile(const tn_multiplication *m, tn_tile tile, const tn_sink *sink) {
  const int64_t depth = depth_of(m), taps = m->vertical.taps * m->horizontal.taps;
  const int64_t most_channels = tn_even_part(m->channels, CHUNK_DEPTH, 1);
  const int64_t most_taps = tn_clamp(CHUNK_DEPTH / m->channels, 1, CHUNK_TAPS);
  const int64_t width = m->isa->panel_width, strips = tn_ceil_div(tile.rows, TN_STRIP_ROWS);
  tn_strips s = {.panels = m->panels + tile.column * depth,
                 .depth = depth,
                 .columns = tile.columns,
                 .start = m->biases ? m->biases + tile.column : zeros};
  for (int64_t done = 0; done < depth;) {
    int64_t tap = done / m->channels, channel = done % m->channels;
    chunk c = {tap / m->horizontal.taps, tap % m->horizontal.taps, tn_min(most_taps, taps - tap),
               channel, tn_min(most_channels, m->channels - channel)};
    done += c.taps * c.channels;
    s.sink = done == depth ? *sink : tn_plain_sink(sink->data, sink->pitch);
    // After the last chunk comes the first of the tile to the right.
    s.ahead = done < depth ? done * width : tile.columns * depth;
    if (m->is_streamed && strips > 1) s.share = tn_ceil_div(c.taps * c.channels, strips) * width;
    multiply_chunk(m, tile, c, s);
    s.start = sink->data;
    s.start_pitch = sink->pitch;
  }
}
