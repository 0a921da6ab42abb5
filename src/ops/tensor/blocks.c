// Operators that trade blocks of pixels for channels: DepthToSpace, SpaceToDepth and Col2Im.
#include "ops/tensor/blocks.kernel.h"
#include "ops/tensor/rules.h"

// Makes an axis of the output `divisor` times shorter than it is in the input.
static tn_status divide_axis(tn_infer *in, int axis, tn_dim divisor) {
  tn_dim size = tn_infer_input(in, 0)->dims[axis];
  if (tn_dim_known(size) && tn_dim_known(divisor) && size.value % divisor.value)
    return tn_error(TN_INVALID_FORMAT, "axis %d of input %s must be a multiple of %" PRId64, axis,
                    tn_infer_phrase(in, 0).text, divisor.value);
  in->out->dims[axis] = tn_dim_div(in->algebra, size, divisor);
  return NULL;
}

static tn_status blocks_infer(tn_infer *in) {
  static const char *const modes[] = {"DCR", "CRD", NULL};
  int64_t block = tn_node_int(in->node, "blocksize", 0);
  int is_crd;
  if (block < 1) return tn_error(TN_INVALID_FORMAT, "it must have a positive blocksize");
  TN_TRY(tn_infer_choice(in, "mode", modes, &is_crd));
  TN_TRY(tn_infer_check_rank(in, 0, 4, 4));
  tn_dim side = tn_dim_of(block), area = tn_dim_mul(in->algebra, side, side);
  for (int axis = 1; axis < 4; axis++) {
    tn_dim factor = axis == 1 ? area : side;
    if ((axis == 1) == (in->node->op == &tn_op_depth_to_space))
      TN_TRY(divide_axis(in, axis, factor));
    else
      in->out->dims[axis] = tn_dim_mul(in->algebra, in->out->dims[axis], factor);
  }
  *(tn_shuffle_params *)in->params =
      (tn_shuffle_params){.blocks = {block, block}, .run = is_crd ? 1 : in->out->dims[1].value};
  return NULL;
}

#define BLOCKS(rule, kernel)                                                                      \
  .min_inputs = 1, .max_inputs = 1, .types = TN_ANY_TYPE, .takes_program = true, .infer = (rule), \
  TN_PARAMS(tn_shuffle_params), TN_PORTABLE(kernel, "tensor/blocks.kernel.h")

const tn_op tn_op_depth_to_space = {
    .name = "DepthToSpace",
    .attributes = "blocksize:i mode:s",
    BLOCKS(blocks_infer, tn_shuffle_kernel),
};

const tn_op tn_op_space_to_depth = {
    .name = "SpaceToDepth",
    .attributes = "blocksize:i",
    BLOCKS(blocks_infer, tn_space_to_depth_kernel),
};

// Each list has an entry for each spatial axis. `trims` are left off the axes' ends.
static tn_status pixel_shuffle_infer(tn_infer *in) {
  tn_shuffle_params *p = in->params;
  *p = (tn_shuffle_params){.blocks = {1, 1}, .run = tn_node_int(in->node, "run", 1)};
  for (int i = 0; i < in->out->rank - 2; i++) {
    p->blocks[i] = tn_node_attribute(in->node, "blocks")->ints[i];
    p->crops[i] = tn_node_attribute(in->node, "crops")->ints[i];
    int64_t lost = p->crops[i] + tn_node_attribute(in->node, "trims")->ints[i];
    tn_dim whole = tn_dim_mul(in->algebra, in->out->dims[2 + i], tn_dim_of(p->blocks[i]));
    in->out->dims[2 + i] = tn_dim_sub(in->algebra, whole, tn_dim_of(lost));
  }
  return divide_axis(in, 1, tn_dim_of(p->blocks[0] * p->blocks[1]));
}

// The end of a lowered ConvTranspose.
const tn_op tn_op_pixel_shuffle = {
    .name = "PixelShuffle",
    .is_internal = true,
    .attributes = "blocks:I crops:I run:i trims:I",
    BLOCKS(pixel_shuffle_infer, tn_shuffle_kernel),
};

// An attribute with `count` entries. Each is at least `least`, which is also the default.
static tn_status read_setting(const tn_node *node, const char *name, int count, int64_t least,
                              int64_t *out_values) {
  const tn_attribute *given = tn_node_attribute(node, name);
  if (given && given->count != (size_t)count)
    return tn_error(TN_INVALID_FORMAT, "'%s' must have %d entries", name, count);
  for (int i = 0; i < count; i++) {
    out_values[i] = given ? given->ints[i] : least;
    if (out_values[i] < least || out_values[i] > TN_LONGEST_AXIS)
      return tn_error(TN_INVALID_FORMAT, "'%s' cannot hold %" PRId64, name, out_values[i]);
  }
  return NULL;
}

// Lays the blocks over the image, and counts them.
static tn_status place_blocks(tn_infer *in, const tn_ints *image, const tn_ints *block,
                              tn_dim *out_count) {
  tn_algebra *algebra = in->algebra;
  int rank = image->count;
  int64_t dilations[TN_MAX_RANK] = {0}, strides[TN_MAX_RANK] = {0}, pads[2 * TN_MAX_RANK] = {0};
  *out_count = tn_dim_of(1);
  TN_TRY(read_setting(in->node, "dilations", rank, 1, dilations));
  TN_TRY(read_setting(in->node, "strides", rank, 1, strides));
  TN_TRY(read_setting(in->node, "pads", 2 * rank, 0, pads));
  for (int i = 0; i < rank; i++) {
    tn_dim taps = block->items[i];
    if (tn_dim_known(taps) && taps.value < 1)
      return tn_error(TN_INVALID_FORMAT, "a block cannot have size %" PRId64, taps.value);
    tn_dim reach =
        tn_dim_mul(algebra, tn_dim_sub(algebra, taps, tn_dim_of(1)), tn_dim_of(dilations[i]));
    tn_dim padded = tn_dim_add(algebra, image->items[i], tn_dim_of(pads[i] + pads[rank + i]));
    tn_dim count = tn_dim_steps(algebra, reach, padded, strides[i]);
    ((tn_col2im_params *)in->params)->axes[i] =
        (tn_block_axis){taps.value, dilations[i], strides[i], pads[i], count.value};
    *out_count = tn_dim_mul(algebra, *out_count, count);
  }
  return NULL;
}

static tn_status col2im_infer(tn_infer *in) {
  tn_ints image, block;
  tn_dim count;
  TN_TRY(tn_infer_check_rank(in, 0, 3, 3));
  TN_TRY(tn_infer_ints(in, NULL, 1, &image));
  TN_TRY(tn_infer_ints(in, NULL, 2, &block));
  if (image.count != block.count || image.count > TN_MAX_RANK - 2)
    return tn_error(TN_INVALID_FORMAT, "shapes %s and %s must have one length, of at most %d",
                    tn_infer_phrase(in, 1).text, tn_infer_phrase(in, 2).text, TN_MAX_RANK - 2);
  TN_TRY(place_blocks(in, &image, &block, &count));
  if (tn_dim_differ(count, in->out->dims[2]))
    return tn_error(TN_INVALID_FORMAT,
                    "the image has %" PRId64 " blocks, unlike the last axis of input %s",
                    count.value, tn_infer_phrase(in, 0).text);
  in->out->rank = 2 + image.count;
  memcpy(in->out->dims + 2, image.items, (size_t)image.count * sizeof *image.items);
  return divide_axis(in, 1, tn_dim_product(in->algebra, block.items, block.count));
}

const tn_op tn_op_col2im = {
    .name = "Col2Im",
    .since = 18,
    .min_inputs = 3,
    .max_inputs = 3,
    .types = TN_ANY_TYPE,
    .attributes = "dilations:I pads:I strides:I",
    .shape_inputs = 1 << 1 | 1 << 2,
    .takes_program = true,
    .infer = col2im_infer,
    TN_PARAMS(tn_col2im_params),
    TN_PORTABLE(tn_col2im_kernel, "tensor/blocks.kernel.h"),
};
