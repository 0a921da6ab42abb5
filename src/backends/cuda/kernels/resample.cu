// Resizes and pixel shuffles. A thread takes an octet of one pixel's channels, in any layout, so
// that finding where the pixel comes from is paid for once for eight elements.
//   KIND                 a TN_RESAMPLE_ constant
//   X_TYPE, X_ALIGNED    of the image
#include "backends/cuda/kernels/resample.h"
#include "ops/image/resize.kernel.h"

struct Pixel {
  u32 start;  // Of its image in the input.
  u32 y, x, channel;
};

DEVICE void load_pixel(const tn_resample_params &p, u32 start, u32 channel, float (&v)[8]) {
  load_columns<X_TYPE, X_ALIGNED>(p.x, start, p.channel_stride, channel, p.epilogue.columns, v);
}

DEVICE float source_of(const tn_resample_params &p, const tn_resample_axis &axis, u32 position) {
  return tn_resize_source(p.coordinates, position, axis.scale, axis.size, axis.out_size.divisor);
}

DEVICE u32 clamped_offset(const tn_resample_axis &axis, int position) {
  return min(max(position, 0), (int)axis.size - 1) * axis.stride;
}

DEVICE u32 nearest_offset(const tn_resample_params &p, const tn_resample_axis &axis, u32 position) {
  if (axis.scale == 0) return position * axis.stride;
  return clamped_offset(axis,
                        tn_resize_round(p.rounding, source_of(p, axis, position), axis.scale));
}

DEVICE void take_nearest(const tn_resample_params &p, Pixel at, float (&v)[8]) {
  u32 start = at.start + nearest_offset(p, p.rows, at.y) + nearest_offset(p, p.columns, at.x);
  await_previous_kernel();
  load_pixel(p, start, at.channel, v);
}

struct Taps {
  u32 offsets[2];
  float weights[2];
};

DEVICE Taps linear_taps(const tn_resample_params &p, const tn_resample_axis &axis, u32 position) {
  // Halves, because a weight of 0 would turn an infinity into NaN.
  if (axis.scale == 0) return {{position * axis.stride, position * axis.stride}, {0.5f, 0.5f}};
  float source = source_of(p, axis, position), below = floorf(source);
  return {{clamped_offset(axis, below), clamped_offset(axis, (int)below + 1)},
          {1 - (source - below), source - below}};
}

DEVICE void interpolate(const tn_resample_params &p, Pixel at, float (&v)[8]) {
  Taps y = linear_taps(p, p.rows, at.y), x = linear_taps(p, p.columns, at.x);
  await_previous_kernel();
  UNROLL for (int tap = 0; tap < 4; tap++) {
    float corner[8], weight = y.weights[tap / 2] * x.weights[tap % 2];
    load_pixel(p, at.start + y.offsets[tap / 2] + x.offsets[tap % 2], at.channel, corner);
    UNROLL for (int i = 0; i < 8; i++) v[i] += weight * corner[i];
  }
}

DEVICE void shuffle(const tn_resample_params &p, Pixel at, float (&v)[8]) {
  Split y = divide(at.y + p.rows.crop, p.rows.block);
  Split x = divide(at.x + p.columns.crop, p.columns.block);
  u32 start = at.start + y.quotient * p.rows.stride + x.quotient * p.columns.stride;
  u32 cell = y.remainder * p.columns.block.divisor + x.remainder;
  u32 cells = p.rows.block.divisor * p.columns.block.divisor, offsets[8];
  UNROLL for (int i = 0; i < 8; i++) {
    Split in_run = divide(min(at.channel + i, p.epilogue.columns - 1), p.run);
    u32 channel = (in_run.quotient * cells + cell) * p.run.divisor + in_run.remainder;
    offsets[i] = start + channel * p.channel_stride;
  }
  await_previous_kernel();
  if (X_ALIGNED) return load_octet<X_TYPE>(p.x, offsets[0], v);
  UNROLL for (int i = 0; i < 8; i++) v[i] = tn_get_real(X_TYPE, p.x, offsets[i]);
}

KERNEL(TN_SMALL_BLOCK) resample(PARAMS tn_resample_params p) {
  allow_next_kernel();
  Piece piece(small_block_thread(), p.bands);
  Split line = divide(min(piece.row, p.epilogue.rows - 1), p.columns.out_size);
  Split plane = divide(line.quotient, p.rows.out_size);
  Pixel at = {plane.quotient * p.image_stride, plane.remainder, line.remainder,
              piece.index * TN_OCTET};
  float v[8] = {};
  if (KIND == TN_RESAMPLE_NEAREST) take_nearest(p, at, v);
  if (KIND == TN_RESAMPLE_LINEAR) interpolate(p, at, v);
  if (KIND == TN_RESAMPLE_SHUFFLE) shuffle(p, at, v);
  finish(p.epilogue, piece.row, at.channel, v);
}
