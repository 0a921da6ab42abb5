// What the producer and the consumers agree on: shared memory, the ring, and who takes which tile.
#pragma once

typedef tn_hopper_params Params;

// Strips of a tile that are 128 bytes wide: the unit of TMA traffic.
constexpr int PANEL_WIDTH = X_TYPE == TN_FLOAT16 ? 64 : 32;
constexpr int PANELS = (BN + PANEL_WIDTH - 1) / PANEL_WIDTH;
constexpr int TEAM_WARPS = 4 * GROUPS, CONSUMER_WARPS = TEAM_WARPS * TEAMS;
constexpr int THREADS = 32 * (CONSUMER_WARPS + 1);
constexpr int WARP_PANEL_BYTES = 16 * ROW_BYTES;
constexpr int SCRATCH_BYTES = SPLIT > 1 ? BM *BN * 4
                              : STAGED  ? CONSUMER_WARPS * 2 * WARP_PANEL_BYTES
                                        : 0;
constexpr int A_SLOT_BYTES = A_BYTES + EXTRA_ROWS * ROW_BYTES, B_SLOT_BYTES = TAPS * B_BYTES;
static_assert(SPLIT == 1 || (TEAMS == 1 && !STAGED), "a split tile has its cluster to itself");
static_assert(!PAIRED || STAGED, "a pair's tiles are whole, and have the same steps");
static_assert(!STAGED || (BN % 64 == 0 && TAPS == 1), "TMA stores whole panels of adjacent rows");

// `shared_bytes` in wgmma_options.c mirrors this. Everything swizzled starts at a multiple of 1024
// bytes. `scratch` holds the staged stores' buffers or the partial sums; `a` is pixels, and `b`
// weights.
struct Layout {
  u32 scratch, a, b, barriers;

  __device__ Layout(const Params &p) {
    scratch = shared_base();
    a = scratch + SCRATCH_BYTES;
    b = a + p.stages * A_SLOT_BYTES;
    barriers = b + (p.resident ? (p.steps + SPLIT - 1) / SPLIT : p.stages) * B_SLOT_BYTES;
  }

  __device__ u32 pixels(int slot) const { return a + slot * A_SLOT_BYTES; }
  __device__ u32 weights(int slot) const { return b + slot * B_SLOT_BYTES; }
  __device__ u32 full(int slot) const { return barriers + 8 * slot; }
  __device__ u32 empty(int slot) const { return full(TN_HOPPER_STAGES + slot); }
  __device__ u32 first_weights() const { return full(2 * TN_HOPPER_STAGES); }
  __device__ u32 partial_sums() const { return full(2 * TN_HOPPER_STAGES + 1); }
};

// Its rows are consecutive positions. Those are the output's pixels, but with TAPS above 1 each
// line of them is followed by a few that only hold the place of the padding.
struct Tile {
  int position, output;

  // The blocks that read the same part of the larger operand do so at the same time.
  __device__ Tile(const Params &p, u32 index) {
    Split at = divide(index >> PAIRED, p.inner_tiles);
    int m = (p.pixels_first ? at.remainder : at.quotient) << PAIRED | index & PAIRED;
    position = (p.reverse ? p.tiles_m - 1 - m : m) * p.tile_rows;
    output = (p.pixels_first ? at.quotient : at.remainder) * BN;
  }

  // Beyond the output for a row that has none.
  __device__ u32 pixel(const Params &p, int row) const {
    if (row >= p.tile_rows) return ~0u;
    if (TAPS == 1) return position + row;
    Split at = divide(position + row, p.columns.out_size);
    return at.remainder < p.out_width ? at.quotient * p.out_width + at.remainder : ~0u;
  }
};

// This block's share. A tile takes PANELS slots for the residual, if any, then one for each step.
struct Work {
  int rank, first_tile, tile_step, tiles, first_step, steps;
  bool adds_residual;

  __device__ Work(const Params &p) {
    rank = blockIdx.x % SPLIT;
    first_tile = blockIdx.x / SPLIT;
    tile_step = gridDim.x / SPLIT;
    tiles = p.tiles;
    first_step = 0, steps = p.steps;
    if (p.skips_padding) leave_out_padding(p);
    int before = (u32)(rank * steps) / SPLIT;
    first_step += before;
    steps = (u32)((rank + 1) * steps) / SPLIT - before;
    adds_residual = TAPS == 1 && p.has_residual && rank == 0;
  }

  // Under a wide dilation, whole rows of taps lie above or below the image for all of a tile.
  __device__ void leave_out_padding(const Params &p) {
    int position = Tile(p, first_tile).position, dilation = p.rows.dilation;
    Window first(position, p.rows, p.columns);
    Window last(min(position + p.tile_rows, p.positions) - 1, p.rows, p.columns);
    int row_steps = p.tap_blocks.divisor * p.row_steps.divisor;
    int from = max(dilation - 1 - last.y, 0) / dilation * row_steps;
    int to = min(max(p.rows.size - first.y + dilation - 1, 0) / dilation * row_steps, steps);
    if (first.image == last.image && from < to) first_step = from, steps = to - from;
  }
};

// A consumer thread.
struct Thread {
  int warp, lane;  // The warp is counted within its team.

  __device__ int quad() const { return lane % 4; }
  __device__ int warp_row(int slab) const { return (warp / 4 * SLABS + slab) * 64 + warp % 4 * 16; }
  __device__ int row(int slab, int half) const { return warp_row(slab) + 8 * half + lane / 4; }
  __device__ int column(int octet) const { return 32 * octet + 8 * quad(); }
};
