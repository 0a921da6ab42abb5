// Nearest and linear resizes, and pixel shuffles, of images of rank 3 or 4, by kernels/resample.cu.
#include "backends/cuda/kernels/resample.h"

#include "backends/cuda/tactics/spread.h"
#include "ops/image/resize.kernel.h"
#include "ops/tensor/blocks.kernel.h"
#include "passes/keep.h"

typedef struct {
  int kind, rank, channel_axis;
  int order[TN_MAX_RANK];
  bool is_aligned;  // An octet of the output's channels is one of the input's.
} resampling;

static bool read_kind(const tn_node *node, resampling *r) {
  const tn_info *x = &tn_node_input(node, 0)->info, *out = &tn_node_output(node)->info;
  *r = (resampling){TN_RESAMPLE_SHUFFLE, x->rank, 1};
  if (r->rank != 3 && r->rank != 4) return false;
  if (TN_OP_IS(node->op, &tn_op_depth_to_space, &tn_op_pixel_shuffle)) return true;
  const tn_resize_params *p = node->params;
  r->kind = p->mode == TN_NEAREST ? TN_RESAMPLE_NEAREST : TN_RESAMPLE_LINEAR;
  // Models from TensorFlow may resize with the channels last.
  if (!tn_dim_same(x->dims[1], out->dims[1]) &&
      tn_dim_same(x->dims[r->rank - 1], out->dims[r->rank - 1]))
    r->channel_axis = r->rank - 1;
  return p->mode == TN_NEAREST || (p->mode == TN_LINEAR && !p->excludes_outside);
}

static bool read_site(const tn_site *site, resampling *r) {
  const tn_node *node = site->node;
  *r = (resampling){0};
  if (!TN_OP_IS(node->op, &tn_op_resize, &tn_op_resize_10, &tn_op_upsample, &tn_op_depth_to_space,
                &tn_op_pixel_shuffle) ||
      !read_kind(node, r))
    return false;
  const tn_value *x = tn_node_input(node, 0);
  memcpy(r->order, tn_format_with_innermost(0, &x->info, r->channel_axis, false).order,
         sizeof r->order);
  r->is_aligned = tn_schedule_has_rows(site->schedule, x, r->order);
  if (r->kind == TN_RESAMPLE_SHUFFLE)
    r->is_aligned &= tn_dim_known(x->info.dims[1]) &&
                     ((const tn_shuffle_params *)node->params)->run % TN_OCTET == 0;
  return tn_site_has_floats(site, x);
}

static tn_fit fit(const tn_site *site, int variant) {
  (void)variant;
  resampling r;
  return read_site(site, &r) && tn_epilogue_fits(site) ? TN_FITS_ANY_SHAPE : TN_UNFIT;
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  resampling r;
  if (!read_site(site, &r) || !tn_call_is_small(call)) return;
  if (r.kind != TN_RESAMPLE_SHUFFLE) {
    const float *scales = ((const tn_resize_params *)call->params)->scales;
    if (scales[0] != 0 || scales[r.channel_axis] != 0) return;
  }
  choice.seconds = tn_streaming_seconds(call);
  tn_choices_add(choices, choice);
}

static void write_source(const tn_site *site, int variant, tn_text *source) {
  (void)variant;
  resampling r;
  read_site(site, &r);
  tn_source_epilogue(source, site, site->node->program, r.order, TN_OCTET);
  tn_source_spread(source, site, r.is_aligned);
  tn_source_define(source, "KIND", r.kind);
  tn_source_include(source, "resample.cu");
}

static tn_resample_axis axis_of(const tn_call *call, const resampling *r, int axis) {
  const tn_view *x = &call->args.in[0];
  tn_resample_axis a = {.size = (uint32_t)x->dims[axis],
                        .stride = (uint32_t)x->strides[axis],
                        .out_size = tn_divisor_of(call->args.out.dims[axis])};
  if (r->kind == TN_RESAMPLE_SHUFFLE) {
    const tn_shuffle_params *p = call->params;
    a.block = tn_divisor_of(p->blocks[axis - 2]);
    a.crop = (uint32_t)p->crops[axis - 2];
  } else {
    a.scale = ((const tn_resize_params *)call->params)->scales[axis];
  }
  return a;
}

static int band_bits(const tn_call *call, const resampling *r) {
  enum {
    WARP_BITS = 5
  };  // The input is usually the smaller, so whole lines of a plane count most.
  if (call->args.out.strides[r->channel_axis] != 1) return WARP_BITS;
  return call->args.in[0].strides[r->channel_axis] != 1 ? TN_CROSSING_BAND_BITS : 0;
}

static tn_status configure(const tn_job *job, tn_launches *launches) {
  const tn_call *call = &job->call;
  const tn_view *x = &call->args.in[0];
  resampling r;
  if (!read_site(&job->site, &r)) return tn_choice_refusal(&job->choice);
  tn_epilogue e = tn_epilogue_of_call(call, r.order);
  tn_resample_axis single = {.size = 1, .out_size = tn_divisor_of(1), .block = tn_divisor_of(1)};
  tn_resample_params params = {
      .x = x->data,
      .image_stride = (uint32_t)x->strides[0],
      .channel_stride = (uint32_t)x->strides[r.channel_axis],
      .rows = r.rank == 4 ? axis_of(call, &r, r.order[1]) : single,
      .columns = axis_of(call, &r, r.order[r.rank - 2]),
      .bands = tn_bands_of(e.rows, tn_ceil_div(e.columns, TN_OCTET), band_bits(call, &r)),
      .epilogue = e};
  if (r.kind == TN_RESAMPLE_SHUFFLE) {
    params.run = tn_divisor_of(((const tn_shuffle_params *)call->params)->run);
  } else {
    const tn_resize_params *p = call->params;
    params.coordinates = p->coordinates;
    params.rounding = p->rounding;
  }
  tn_launch *launch = tn_launches_add(
      launches, "resample", tn_small_grid(tn_bands_threads(&params.bands, e.rows)), TN_SMALL_BLOCK);
  TN_LAUNCH_WITH(launch, params);
  return NULL;
}

const tn_cuda_tactic tn_cuda_resample = {
    {.name = "resample", .variant_count = 1, .fit = fit, .propose = propose},
    write_source,
    configure,
};
