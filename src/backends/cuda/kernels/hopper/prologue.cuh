// Changes a slot's pixels in place. The rows after them hold a gate for each of the tile's images,
// or else the scales and the shifts.
#pragma once

struct Prologue {
  static constexpr int ROWS = 4 * SLABS;  // A thread takes the same chunk of each.
  u32 pixels[ROWS], gates[ROWS], shifts;

  __device__ Prologue(const Params &p, Tile tile, Thread me) {
    shifts = A_BYTES + swizzled(1, me.lane % 8);
    u32 start = divide(tile.position, p.image_pixels).remainder;
    UNROLL for (int i = 0; i < ROWS; i++) {
      int row = me.warp_row(i / 4) + 4 * (i % 4) + me.lane / 8;
      u32 image = min(divide(start + row, p.image_pixels).quotient, TN_GATE_ROWS - 1);
      pixels[i] = swizzled(row, me.lane % 8);
      gates[i] = A_BYTES + swizzled(GATED ? image : 0, me.lane % 8);
    }
  }

  __device__ void apply(u32 slot, int warpgroup) const {
    uint4 shift = RECTIFIED ? shared_load(slot + shifts) : uint4{};
    UNROLL for (int first = 0; first < ROWS; first += 4) {
      uint4 x[4], gate[4];
      UNROLL for (int i = 0; i < 4; i++) {
        x[i] = shared_load(slot + pixels[first + i]);
        gate[i] = GATED || !i ? shared_load(slot + gates[first + i]) : gate[0];
      }
      UNROLL for (int i = 0; i < 4; i++) {
        shared_store(slot + pixels[first + i], GATED ? multiply_chunks<X_TYPE>(x[i], gate[i])
                                                     : rectify_chunk<X_TYPE>(x[i], gate[i], shift));
      }
    }
    fence_for_copies();
    // Barriers 1 and 2 are the teams' turns.
    asm volatile("bar.sync %0, 128;" ::"r"(3 + warpgroup) : "memory");
  }
};
