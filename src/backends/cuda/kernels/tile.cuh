// A k-block of a tile in shared memory: one swizzled row for each pixel or output. Both tile
// kernels have these macros:
//   GATED                  1: the pixels are multiplied by a gate for each image and channel
//   RECTIFIED              1: they are scaled and shifted by channel, and cut off at zero
//   SHIFTED_Y, SHIFTED_X   the taps, if the bias depends on which of them lie in the image, or 0
#pragma once

#include "backends/cuda/kernels/swizzle.cuh"

constexpr int A_BYTES = BM * ROW_BYTES, B_BYTES = BN * ROW_BYTES;

constexpr bool HAS_PROLOGUE = GATED || RECTIFIED;

template <int TYPE>
DEVICE uint4 multiply_chunks(uint4 a, uint4 b) {
  auto times = [](u32 x, u32 y) {
    if (TYPE == TN_FLOAT32) return __float_as_uint(__uint_as_float(x) * __uint_as_float(y));
#if __CUDA_ARCH__ >= 700
    asm("mul.f16x2 %0, %0, %1;" : "+r"(x) : "r"(y));
    return x;
#else
    float x0, x1, y0, y1;
    unpack_pair(x, x0, x1), unpack_pair(y, y0, y1);
    return pack_pair(x0 * y0, x1 * y1);
#endif
  };
  return {times(a.x, b.x), times(a.y, b.y), times(a.z, b.z), times(a.w, b.w)};
}

template <int TYPE>
DEVICE uint4 rectify_chunk(uint4 a, uint4 scales, uint4 shifts) {
  auto rectified = [](u32 x, u32 scale, u32 shift) {
    if (TYPE == TN_FLOAT32)
      return __float_as_uint(
          quick_relu(fmaf(__uint_as_float(x), __uint_as_float(scale), __uint_as_float(shift))));
#if __CUDA_ARCH__ >= 800
    asm("fma.rn.relu.f16x2 %0, %0, %1, %2;" : "+r"(x) : "r"(scale), "r"(shift));
    return x;
#else
    float x0, x1, s0, s1, t0, t1;
    unpack_pair(x, x0, x1), unpack_pair(scale, s0, s1), unpack_pair(shift, t0, t1);
    return pack_pair(quick_relu(fmaf(x0, s0, t0)), quick_relu(fmaf(x1, s1, t1)));
#endif
  };
  return {rectified(a.x, scales.x, shifts.x), rectified(a.y, scales.y, shifts.y),
          rectified(a.z, scales.z, shifts.z), rectified(a.w, scales.w, shifts.w)};
}

// Where the window of channels starts that a tile sums over; see pack.h.
DEVICE u32 first_channel(const tn_groups &groups, u32 output) {
  return divide(output / TN_STRIP * TN_STRIP, groups.outputs).quotient * groups.channels /
         TN_OCTET * TN_OCTET;
}

// Which of pack.h's rows of biases an output pixel has.
DEVICE u32 bias_row(u32 pixel, const tn_axis &rows, const tn_axis &columns) {
  Window window(pixel, rows, columns);
  u32 bits = 0;
  UNROLL for (int i = 0; i < SHIFTED_X; i++) {
    bits |= ((u32)(window.x + i * columns.dilation) < columns.size) << i;
  }
  UNROLL for (int i = 0; i < SHIFTED_Y; i++) {
    bits |= ((u32)(window.y + i * rows.dilation) < rows.size) << (SHIFTED_X + i);
  }
  return bits;
}

// A thread's sums, for SLABS groups of 16 rows. Of each 32 columns, the tensor cores give a thread
// four pairs that lie 8 apart, in two rows ("halves") 8 apart. The weights' rows are permuted to
// match (see pack.c), which makes them 8 adjacent outputs: an octet, stored with no shuffle.
template <int SLABS, int COLUMNS>
struct Sums {
  static constexpr int OCTETS = COLUMNS / 32;
  float d[SLABS][COLUMNS / 2];

  __device__ float &at(int slab, int half, int octet, int i) {
    return d[slab][16 * octet + 4 * (i / 2) + 2 * half + i % 2];
  }

  __device__ void read(int slab, int half, int octet, float (&v)[8]) {
    UNROLL for (int i = 0; i < 8; i++) v[i] = at(slab, half, octet, i);
  }

  __device__ void write(int slab, int half, int octet, const float (&v)[8]) {
    UNROLL for (int i = 0; i < 8; i++) at(slab, half, octet, i) = v[i];
  }

  // The bias starts the sum instead of ending it, so it arrives while the first k-block does.
  // `pixel_of` takes a slab and a half.
  template <typename Params, typename PixelOf>
  __device__ void start(const Params &p, u32 output, bool wanted, int lane, PixelOf pixel_of) {
    UNROLL for (int octet = 0; octet < OCTETS; octet++) {
      float4 low = {}, high = {};
      UNROLL for (int i = 0; i < 2 * SLABS; i++) {
        u32 row = SHIFTED_X ? bias_row(pixel_of(i / 2, i % 2), p.rows, p.columns) : 0;
        const float4 *from = (const float4 *)(p.bias + row * p.padded_outputs + output +
                                              32 * octet + 8 * (lane % 4));
        // Not `__ldg`: ptxas moves that below griddepcontrol.wait, which puts a miss on the
        // critical path.
        if (wanted && (SHIFTED_X || !i)) low = __ldca(from), high = __ldca(from + 1);
        write(i / 2, i % 2, octet, {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w});
      }
    }
  }
};
