// Concats, slices, pads, and the reshapes and transposes that are no views, by kernels/move.cu.
#include "backends/cuda/kernels/move.h"

#include "backends/cuda/tactics/spread.h"
#include "plan/boxes.h"

static_assert(TN_LAUNCHED_BOXES - TN_MOST_BOXES == 0, "one launch takes all of a step's boxes");

static tn_fit fit(const tn_site *site, int variant) {
  (void)variant;
  const tn_node *node = site->node;
  bool fits = tn_op_moves_boxes(node->op) && !node->program &&
              tn_site_has_floats(site, tn_node_output(node));
  for (int i = 0; fits && i < node->input_count; i++)
    fits = !tn_node_reads(node, i) || tn_site_has_floats(site, tn_node_input(node, i));
  return fits ? TN_FITS_ANY_SHAPE : TN_UNFIT;
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  (void)site;
  tn_boxes boxes;
  choice.seconds = tn_streaming_seconds(call);
  if (!tn_call_is_small(call) || !tn_boxes_of_call(call, &boxes)) return;
  for (int i = 0; i < boxes.count; i++)
    if (boxes.items[i].rank > TN_OUTER_AXES + 1) return;
  tn_choices_add(choices, choice);
}

static void write_source(const tn_site *site, int variant, tn_text *source) {
  (void)site, (void)variant;
  tn_source_begin_bare(source);
  tn_source_include(source, "move.cu");
}

// `order` lists the box's axes from the columns' outwards.
static tn_box_side side_of(const tn_box *box, const tn_view *view, bool is_output,
                           const int *order) {
  if (!view) return (tn_box_side){0};
  int64_t size = (int64_t)tn_type_size((tn_type)view->type);
  char *data = view->data + size * (is_output ? box->to : box->from);
  tn_box_side side = {.access.data = data,
                      .is_half = view->type == TN_FLOAT16,
                      .is_aligned = (uintptr_t)data % TN_CHUNK_BYTES == 0};
  for (int i = 0; i < box->rank; i++) {
    int64_t stride = is_output ? box->axes[order[i]].to : box->axes[order[i]].from;
    side.is_aligned &= i ? stride * size % TN_CHUNK_BYTES == 0 : stride == 1;
    *(i ? &side.access.row_strides[i - 1] : &side.access.column_stride) = (uint32_t)stride;
  }
  return side;
}

// With the columns along one axis, and adjacent rows along another unless that is the same.
static tn_box_launch arrange(const tn_box *box, const tn_view *out, int columns, int rows) {
  int order[TN_OUTER_AXES + 1] = {columns, rows}, count = rows == columns ? 1 : 2;
  for (int a = 0; a < box->rank; a++)
    if (a != columns && a != rows) order[count++] = a;
  tn_box_launch b = {.to = side_of(box, out, true, order),
                     .from = side_of(box, box->source, false, order),
                     .rows = 1,
                     .columns = (uint32_t)box->axes[columns].size,
                     .spacing = 1};
  for (int i = 1; i <= TN_OUTER_AXES; i++) {
    b.outer[i - 1] = tn_divisor_of(i < box->rank ? box->axes[order[i]].size : 1);
    b.rows *= b.outer[i - 1].divisor;
  }
  b.bands = tn_bands_of(b.rows, tn_ceil_div(b.columns, TN_OCTET),
                        rows == columns ? 0 : TN_CROSSING_BAND_BITS);
  return b;
}

static int merit(const tn_box_side *side) { return 2 * side->is_aligned + side->is_half; }

static tn_box_launch launch_of(const tn_box *box, const tn_view *out) {
  int nearest = tn_box_input_axis(box);
  tn_box_launch b = arrange(box, out, 0, nearest);
  if (nearest) {
    tn_box_launch turned = arrange(box, out, nearest, 0);
    return merit(&turned.from) > merit(&b.to) ? turned : b;
  }
  if (b.to.is_aligned && (b.from.is_aligned || !b.from.access.column_stride)) return b;
  // Single elements are coalesced only if adjacent threads take adjacent ones.
  b.spacing = b.bands.pieces.divisor;
  b.to.is_aligned = b.from.is_aligned = false;
  return b;
}

static tn_status configure(const tn_job *job, tn_launches *launches) {
  tn_boxes boxes;
  if (!tn_boxes_of_call(&job->call, &boxes)) return tn_choice_refusal(&job->choice);
  tn_move_params params = {.fill = boxes.fill, .count = (uint32_t)boxes.count};
  int64_t blocks = 0;
  for (int i = 0; i < boxes.count; i++) {
    tn_box_launch *box = &params.boxes[i];
    *box = launch_of(&boxes.items[i], &job->call.args.out);
    box->first_block = (uint32_t)blocks;
    blocks += tn_small_grid(tn_bands_threads(&box->bands, box->rows));
  }
  tn_launch *launch = tn_launches_add(launches, "move", blocks, TN_SMALL_BLOCK);
  TN_LAUNCH_WITH(launch, params);
  return NULL;
}

const tn_cuda_tactic tn_cuda_move = {
    {.name = "move", .variant_count = 1, .fit = fit, .propose = propose},
    write_source,
    configure,
};
