#include "backends/cuda/tactics/tensor_map.h"

static int data_type(tn_type type, bool is_multiplied) {
  if (type == TN_FLOAT16) return TN_CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
  return is_multiplied ? TN_CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : TN_CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
}

// The driver lists dimensions from the innermost, and gives strides in bytes for all but that one.
tn_status tn_map_matrix(const tn_view *view, int axis, int box_rows, bool is_multiplied,
                        tn_tensor_map *out_map) {
  uint32_t size = (uint32_t)tn_type_size((tn_type)view->type);
  uint64_t dims[] = {(uint64_t)view->dims[axis],
                     (uint64_t)(tn_view_count(view) / view->dims[axis])};
  uint64_t strides[] = {(uint64_t)tn_view_row_pitch(view, axis) * size};
  uint32_t box[] = {TN_BLOCK_BYTES / size, (uint32_t)box_rows}, steps[] = {1, 1};
  return tn_cu_check(
      tn_cu.tensor_map_tiled(out_map, data_type((tn_type)view->type, is_multiplied), 2, view->data,
                             dims, strides, box, steps, 0, TN_CU_TENSOR_MAP_SWIZZLE_128B,
                             TN_CU_TENSOR_MAP_L2_PROMOTION_L2_128B, 0),
      "describe a matrix to its copy engine");
}

tn_status tn_map_heads(const tn_view *view, tn_heads heads, int box_rows, tn_tensor_map *out_map) {
  enum { SIZE = 2 };
  uint64_t dims[] = {(uint64_t)heads.depth, (uint64_t)heads.tokens,
                     (uint64_t)tn_ceil_div(tn_view_span(view), TN_OCTET)};
  uint64_t strides[] = {(uint64_t)tn_max(heads.token_stride, TN_OCTET) * SIZE, TN_CHUNK_BYTES};
  uint32_t box[] = {TN_BLOCK_BYTES / SIZE, (uint32_t)box_rows, 1}, steps[] = {1, 1, 1};
  return tn_cu_check(
      tn_cu.tensor_map_tiled(out_map, TN_CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 3, view->data, dims,
                             strides, box, steps, 0, TN_CU_TENSOR_MAP_SWIZZLE_128B,
                             TN_CU_TENSOR_MAP_L2_PROMOTION_L2_128B, 0),
      "describe attention's heads to its copy engine");
}

// The corners bound where a window may start, relative to the image's first and last pixels.
static int64_t lower_corner(const tn_sweep *sweep) { return -sweep->pad_before; }
static int64_t upper_corner(const tn_sweep *sweep) {
  return sweep->pad_after - (sweep->taps - 1) * sweep->dilation;
}

static bool can_sweep(const tn_sweep *sweep) {
  return sweep->stride <= 8 && (sweep->taps - 1) * sweep->dilation <= UINT8_MAX &&
         lower_corner(sweep) >= INT8_MIN && upper_corner(sweep) >= INT8_MIN &&
         upper_corner(sweep) <= INT8_MAX;
}

bool tn_map_can_sweep(const tn_product *product) {
  return can_sweep(&product->y) && can_sweep(&product->x);
}

tn_status tn_map_im2col(const tn_product *product, void *data, int box_rows,
                        tn_tensor_map *out_map) {
  const tn_sweep *x = &product->x, *y = &product->y;
  uint32_t size = (uint32_t)tn_type_size(product->type);
  uint64_t dims[] = {(uint64_t)(product->groups * product->channels), (uint64_t)x->size,
                     (uint64_t)y->size, (uint64_t)product->images};
  uint64_t pixel = (uint64_t)product->pitch * size;
  uint64_t strides[] = {pixel, pixel * dims[1], pixel * dims[1] * dims[2]};
  int lower[] = {(int)lower_corner(x), (int)lower_corner(y)};
  int upper[] = {(int)upper_corner(x), (int)upper_corner(y)};
  uint32_t steps[] = {1, (uint32_t)x->stride, (uint32_t)y->stride, 1};
  return tn_cu_check(tn_cu.tensor_map_im2col(
                         out_map, data_type(product->type, true), 4, data, dims, strides, lower,
                         upper, TN_BLOCK_BYTES / size, (uint32_t)box_rows, steps, 0,
                         TN_CU_TENSOR_MAP_SWIZZLE_128B, TN_CU_TENSOR_MAP_L2_PROMOTION_L2_128B, 0),
                     "describe an image to its copy engine");
}
