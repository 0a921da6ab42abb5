// 3x3 convolutions by Winograd's F(4x4, 3x3), with a quarter of the multiplications. Patches of the
// image and the filters are each spread to 36 points, each point is a matrix product over the
// channels, and the products are gathered into pixels. A dilated convolution is several plain ones
// on interleaved grids.
#include "backends/cpu/tactics/panels.h"

enum { SIDE = TN_PATCH_SIDE, OUTPUTS = TN_PATCH_OUTPUTS, POINTS = TN_PATCH_POINTS, TAPS = 3 };
enum { FEWEST_CHANNELS = 8, MOST_CHANNELS = 4096 };

static const float zeros[MOST_CHANNELS];  // Stand for the padding.

static bool is_three_by_one(const tn_sweep *sweep) {
  return sweep->taps == TAPS && sweep->stride == 1;
}

// It rounds more than a plain sum does, so a node that asks for float32 does not get it.
static tn_fit fit(const tn_site *site, int variant) {
  (void)variant;
  const tn_value *output = tn_node_output(site->node);
  tn_product p;
  bool fits = tn_product_of_site(site, &p) && is_three_by_one(&p.y) && is_three_by_one(&p.x) &&
              p.groups == 1 && p.channels >= FEWEST_CHANNELS && p.channels <= MOST_CHANNELS &&
              !site->node->keeps && tn_site_format(site, output)->type == TN_FLOAT32 &&
              tn_site_has_rows(site, output, p.order);
  return fits ? TN_FITS : TN_UNFIT;
}

static int64_t patches_along(const tn_sweep *sweep) {
  int64_t period = OUTPUTS * sweep->dilation;
  return sweep->out_size / period * sweep->dilation +
         tn_min(sweep->out_size % period, sweep->dilation);
}

// The first output of the nth patch.
static int64_t patch_start(const tn_sweep *sweep, int64_t n) {
  return n / sweep->dilation * OUTPUTS * sweep->dilation + n % sweep->dilation;
}

// Patches go through the three phases in bands, which the last-level cache holds. For each point,
// the workspace has a plane with a row for each patch of a band: first the inputs' planes, and then
// the products'.
typedef struct {
  int64_t patches, band;
  int64_t in_pitch, out_pitch, in_plane, out_plane;
} layout;

static layout layout_of(const tn_isa *isa, const tn_product *p) {
  enum { BAND_FLOATS = 1 << 19, FEWEST = 96, MOST = 288, LINE = 16 };
  layout l = {.patches = p->images * patches_along(&p->y) * patches_along(&p->x),
              .in_pitch = tn_round_up(p->channels, isa->lanes),
              .out_pitch = tn_round_up(p->outputs, isa->lanes)};
  int64_t most = tn_clamp(BAND_FLOATS / POINTS / (l.in_pitch + l.out_pitch), FEWEST, MOST);
  l.band = l.patches <= most ? l.patches : tn_even_part(l.patches, most, TN_STRIP_ROWS);
  // An odd number of cache lines, so that a patch's points do not compete for one set.
  l.in_plane = (tn_ceil_div(l.band * l.in_pitch, LINE) | 1) * LINE;
  l.out_plane = (tn_ceil_div(l.band * l.out_pitch, LINE) | 1) * LINE;
  return l;
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  enum { TRANSFORM_COST = 16 };  // Of a point, in multiply-adds.
  tn_product p;
  if (!tn_product_of_site(site, &p) || !tn_product_measure(call, &p)) return;
  layout l = layout_of(tn_tactic_isa(choice.tactic), &p);
  choice.workspace = (size_t)(POINTS * (l.in_plane + l.out_plane)) * sizeof(float);
  choice.seconds *=
      POINTS * (tn_multiplication_cost((double)l.patches, p.channels, p.outputs) +
                TRANSFORM_COST * (double)l.patches * (double)(p.channels + p.outputs));
  tn_choices_add(choices, choice);
}

static int64_t panels_size(const tn_isa *isa, const tn_product *p) {
  return tn_panels_size(isa, p->channels, p->outputs);
}

// The panels of each point, and then the biases.
static size_t packed_size(const tn_tactic *tactic, const tn_site *site) {
  tn_product p;
  if (!tn_product_of_site(site, &p)) return 0;
  return (size_t)(POINTS * panels_size(tn_tactic_isa(tactic), &p) + p.outputs) * sizeof(float);
}

enum { FILTERS = 16 };  // Spread at once, so that the compiler can use vectors.

// At each point p, the filters as polynomials, over the product of (p - q) for the other points q.
static void spread_filters(const double *restrict taps, int64_t tap_step, double *restrict points,
                           int64_t point_step) {
  const double a = TN_NEAR_POINT, b = TN_FAR_POINT, gap = a * a - b * b;
  const double at_zero = 1 / (a * a * b * b), near = 1 / (2 * a * a * gap),
               far = -1 / (2 * b * b * gap);
  for (int i = 0; i < FILTERS; i++) {
    double g0 = taps[i], g1 = taps[tap_step + i], g2 = taps[2 * tap_step + i];
    points[i] = g0 * at_zero;
    points[point_step + i] = (g0 + a * a * g2 + a * g1) * near;
    points[2 * point_step + i] = (g0 + a * a * g2 - a * g1) * near;
    points[3 * point_step + i] = (g0 + b * b * g2 + b * g1) * far;
    points[4 * point_step + i] = (g0 + b * b * g2 - b * g1) * far;
    points[5 * point_step + i] = g2;
  }
}

// For up to FILTERS outputs of one channel.
static void pack_filters(const tn_isa *isa, tn_reals filters, int64_t count, float *to,
                         int64_t plane) {
  float given[TAPS * TAPS * FILTERS] = {0};
  double taps[TAPS * TAPS * FILTERS], half[TAPS * SIDE * FILTERS], points[POINTS * FILTERS];
  tn_reals_copy(isa, tn_reals_of_rows(given, FILTERS), filters, (int64_t)TAPS * TAPS, count);
  for (size_t i = 0; i < TN_COUNT(taps); i++) taps[i] = given[i];
  for (int64_t y = 0; y < TAPS; y++)
    spread_filters(taps + y * TAPS * FILTERS, FILTERS, half + y * SIDE * FILTERS, FILTERS);
  for (int64_t x = 0; x < SIDE; x++)
    spread_filters(half + x * FILTERS, (int64_t)SIDE * FILTERS, points + x * FILTERS,
                   (int64_t)SIDE * FILTERS);
  for (int64_t point = 0; point < POINTS; point++)
    for (int64_t i = 0; i < count; i++) to[point * plane + i] = (float)points[point * FILTERS + i];
}

static void pack(const tn_tactic *tactic, const tn_site *site, void *packed) {
  const tn_isa *isa = tn_tactic_isa(tactic);
  tn_product p;
  if (!tn_product_of_site(site, &p)) return;
  const int64_t taps = tn_product_taps(&p), plane = panels_size(isa, &p);
  // A row for each tap, and a column for each output.
  tn_reals weights = {p.weights->data, p.weights->type, 1, taps * p.channels};
  for (int64_t column = 0; column < p.outputs; column += isa->panel_width) {
    tn_reals panel = tn_panel_at(isa, packed, p.channels, p.outputs, column);
    int64_t width = tn_min(panel.pitch, p.outputs - column);
    for (int64_t c = 0; c < p.channels; c++)
      for (int64_t i = 0; i < width; i += FILTERS)
        pack_filters(isa, tn_reals_after(weights, (column + i) * weights.step + c * taps),
                     tn_min(FILTERS, width - i), (float *)panel.data + c * panel.pitch + i, plane);
  }
  for (int64_t output = 0; output < p.outputs; output++)
    ((float *)packed)[POINTS * plane + output] = tn_product_bias(&p, output);
}

typedef struct {
  const tn_job *job;
  tn_product product;
  layout layout;
  tn_multiplication first;  // Of the first point.
  tn_tiling tiling;
  tn_sink sink;
  float *spread, *products;
  int64_t start, count;  // Of the band's patches.
} work;

// The numbers of the pixels in a square of a patch, of the input or of the output. -1 for those
// outside the image.
static void list_pixels(const work *w, int64_t patch, bool of_input, int64_t *pixels) {
  const tn_sweep *v = &w->product.y, *h = &w->product.x;
  tn_cursor at = tn_cursor_at(w->start + patch, patches_along(v), patches_along(h));
  int64_t top = patch_start(v, at.y) - (of_input ? v->pad_before : 0);
  int64_t left = patch_start(h, at.x) - (of_input ? h->pad_before : 0);
  int64_t height = of_input ? v->size : v->out_size, width = of_input ? h->size : h->out_size;
  int side = of_input ? SIDE : OUTPUTS;
  for (int64_t i = 0, y = top; i < side; i++, y += v->dilation)
    for (int64_t j = 0, x = left; j < side; j++, x += h->dilation)
      *pixels++ =
          y >= 0 && y < height && x >= 0 && x < width ? (at.image * height + y) * width + x : -1;
}

static void spread_patch(void *context, int64_t patch) {
  const work *w = context;
  const float *x = (const float *)w->job->call.args.in[0].data, *from[POINTS];
  int64_t pixels[POINTS];
  list_pixels(w, patch, true, pixels);
  for (int i = 0; i < POINTS; i++)
    from[i] = pixels[i] < 0 ? zeros : x + pixels[i] * w->product.pitch;
  w->first.isa->spread_patch(from, w->product.channels, w->spread + patch * w->layout.in_pitch,
                             w->layout.in_plane);
}

static int64_t tiles_across(const work *w) {
  return tn_ceil_div(w->product.outputs, w->tiling.columns);
}

static void multiply_point(void *context, int64_t index) {
  const work *w = context;
  int64_t point = index / tiles_across(w), column = index % tiles_across(w) * w->tiling.columns;
  tn_multiplication m = w->first;
  m.x += point * w->layout.in_plane;
  m.panels += point * panels_size(m.isa, &w->product);
  tn_sink sink =
      tn_plain_sink(w->products + point * w->layout.out_plane + column, w->layout.out_pitch);
  tn_tile tile = {0, column, w->count, tn_min(w->tiling.columns, w->product.outputs - column)};
  tn_multiply_tile(&m, tile, &sink);
}

static void gather_patch(void *context, int64_t patch) {
  const work *w = context;
  const tn_isa *isa = w->first.isa;
  int64_t pixels[OUTPUTS * OUTPUTS];
  list_pixels(w, patch, false, pixels);
  isa->gather_patch(w->products + patch * w->layout.out_pitch, w->layout.out_plane,
                    w->product.outputs, w->first.panels + POINTS * panels_size(isa, &w->product),
                    &w->sink, pixels);
}

static void run(const tn_job *job) {
  tn_pool *pool = job->site.backend->pool;
  const tn_isa *isa = tn_job_isa(job);
  work w = {.job = job, .spread = job->workspace};
  tn_product *p = &w.product;
  if (!tn_product_of_site(&job->site, p) || !tn_product_measure(&job->call, p)) return;
  tn_product_take_residual(&job->site, TN_FLOAT32, p);
  const layout l = w.layout = layout_of(isa, p);
  w.products = w.spread + POINTS * l.in_plane;
  w.first = (tn_multiplication){isa, w.spread, l.in_pitch, p->channels, .panels = job->packed};
  tn_multiplication_of_rows(&w.first, l.band);
  w.tiling = tn_multiplication_tiling(&w.first, pool, POINTS, l.band, p->outputs);
  w.first.is_streamed = true;

  tn_epilogue e;
  tn_epilogue_init(&e, job, p->order, 1, &p->rest);
  tn_epilogue_fill_sink(&e, p->residual);
  w.sink = e.sink;
  w.sink.data = (float *)e.out.first.data;
  w.sink.pitch = e.out.first.pitch;
  for (; w.start < l.patches; w.start += l.band) {
    w.count = tn_min(l.band, l.patches - w.start);
    tn_pool_run(pool, w.count, spread_patch, &w);
    tn_pool_run(pool, POINTS * tiles_across(&w), multiply_point, &w);
    tn_pool_run(pool, w.count, gather_patch, &w);
  }
  tn_run_tiles(&e, tn_tiling_by_size(&e, TN_TASK_ELEMENTS), NULL, NULL);
}

const tn_cpu_tactic tn_cpu_winograd = {{.name = "winograd",
                                        .variant_count = 1,
                                        .fit = fit,
                                        .propose = propose,
                                        .packed_size = packed_size,
                                        .pack = pack},
                                       run};
