// How tiled.cu brings a k-block of its tile into shared memory.
#pragma once

// Zeroes all but the first `bytes`.
DEVICE uint4 cut_chunk(uint4 v, int bytes) {
  auto kept = [&](u32 word, int at) {
    return bytes >= at + 4 ? word : bytes > at ? word & 0xffff : 0;
  };
  return {kept(v.x, 0), kept(v.y, 4), kept(v.z, 8), kept(v.w, 12)};
}

// Copies `bytes` of a chunk, and zeroes the rest. `from` is always a whole chunk that may be read.
DEVICE void copy_chunk(u32 to, const char *from, int bytes) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes)
               : "memory");
#else
  shared_store(to, cut_chunk(*(const uint4 *)from, bytes));
#endif
}

DEVICE void end_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// For this thread's own.
DEVICE void await_oldest_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
#endif
}

// Of the chunk that starts at `channel`, those that hold channels.
DEVICE int chunk_bytes(int channel, int channels) {
  return max(min(channels - channel, CHUNK_ELEMENTS), 0) * ELEMENT_BYTES;
}

struct Tile {
  u32 batch, pixel, end, output;

  // Outputs vary fastest, so the blocks that read the same pixels do so at the same time.
  __device__ Tile(const tn_tiled_params &p) {
    Split n = divide(blockIdx.x, p.tiles_n), m = divide(n.quotient, p.tiles_m);
    batch = m.quotient;
    pixel = batch * p.batch_pixels + m.remainder * BM;
    end = (batch + 1) * p.batch_pixels;
    output = n.remainder * BN;
  }
};

// A thread copies the same chunk of every PASS_ROWS-th row.
struct Loader {
  static constexpr int PIXELS = BM / PASS_ROWS;
  u32 offsets[PIXELS];
  u32 seconds[PIXELS];  // Offsets of the gates, or in the shortcut's image.
  int ys[PIXELS], xs[PIXELS];

  static __device__ u32 index_of(Window window, const tn_axis &rows, const tn_axis &columns) {
    return ((u32)window.image * rows.size + window.y) * columns.size + window.x;
  }

  static __device__ u32 place(int i) {
    return swizzled(threadIdx.x / 8 + i * PASS_ROWS, threadIdx.x % 8);
  }

  // A row past the end repeats the last, and is never stored.
  __device__ Loader(const tn_tiled_params &p, const Tile &tile) {
    UNROLL for (int i = 0; i < PIXELS; i++) {
      u32 pixel = min(tile.pixel + threadIdx.x / 8 + i * PASS_ROWS, tile.end - 1);
      Window window(pixel, p.rows, p.columns);
      ys[i] = window.y, xs[i] = window.x;
      offsets[i] = index_of(window, p.rows, p.columns) * p.pitch;
      const tn_axis &rows = p.shortcut_rows, &columns = p.shortcut_columns;
      seconds[i] =
          p.second_pitch *
          (SHORTCUT ? index_of(Window(pixel, rows, columns), rows, columns) : window.image);
    }
  }

  __device__ void load_pixels(const tn_tiled_params &p, const Tile &tile, u32 k_block,
                              u32 stage) const {
    u32 chunk = 8 * k_block + threadIdx.x % 8;
    Split in_tap = divide(chunk, p.tap_chunks), tap = divide(in_tap.quotient, p.taps_x);
    u32 channel = first_channel(p.groups, tile.output) + in_tap.remainder * CHUNK_ELEMENTS;
    u32 dy = tap.quotient * p.rows.dilation, dx = tap.remainder * p.columns.dilation;
    u32 offset = (dy * p.columns.size + dx) * p.pitch + channel;
    int bytes = chunk < p.chunks ? chunk_bytes(channel, p.channels) : 0;
    UNROLL for (int i = 0; i < PIXELS; i++) {
      bool inside = bytes && ys[i] + dy < p.rows.size && xs[i] + dx < p.columns.size;
      copy_chunk(stage + place(i), p.x + (u64)(inside ? offsets[i] + offset : 0) * ELEMENT_BYTES,
                 inside ? bytes : 0);
    }
  }

  __device__ const char *second_chunk(const tn_tiled_params &p, int i, u32 channel,
                                      int bytes) const {
    return p.second + (u64)(bytes ? seconds[i] + channel : 0) * ELEMENT_BYTES;
  }

  __device__ void load_shortcut(const tn_tiled_params &p, u32 k_block, u32 stage) const {
    u32 channel = (8 * (k_block - p.own_blocks) + threadIdx.x % 8) * CHUNK_ELEMENTS;
    int bytes = chunk_bytes(channel, p.shortcut_channels);
    UNROLL for (int i = 0; i < PIXELS; i++)
        copy_chunk(stage + place(i), second_chunk(p, i, channel, bytes), bytes);
  }

  __device__ void load(const tn_tiled_params &p, const Tile &tile, u32 k_block, u32 stage) const {
    if (SHORTCUT && k_block >= p.own_blocks)
      load_shortcut(p, k_block, stage);
    else
      load_pixels(p, tile, k_block, stage);
    const char *weights =
        p.weights +
        (((u64)tile.batch * p.k_blocks + k_block) * p.padded_outputs + tile.output) * ROW_BYTES;
    UNROLL for (int i = 0; i < BN / PASS_ROWS; i++) {
      u32 at = (threadIdx.x + i * THREADS) * TN_CHUNK_BYTES;
      bool exists = BN <= 64 || tile.output + threadIdx.x / 8 + i * PASS_ROWS < p.padded_outputs;
      copy_chunk(stage + A_BYTES + at, weights + (exists ? at : 0), exists ? TN_CHUNK_BYTES : 0);
    }
  }

  // Each thread multiplies the chunks that it copied, so this needs no barrier of its own.
  __device__ void await_and_gate(const tn_tiled_params &p, u32 k_block, u32 stage) const {
    u32 channel = (8 * k_block + threadIdx.x % 8) * CHUNK_ELEMENTS;
    int bytes = chunk_bytes(channel, p.channels);
    uint4 gates[PIXELS];
    UNROLL for (int i = 0; i < PIXELS; i++) gates[i] =
        *(const uint4 *)second_chunk(p, i, channel, bytes);
    await_oldest_copies();
    UNROLL for (int i = 0; i < PIXELS; i++) {
      if (bytes < TN_CHUNK_BYTES) gates[i] = cut_chunk(gates[i], bytes);
      shared_store(stage + place(i),
                   multiply_chunks<X_TYPE>(shared_load(stage + place(i)), gates[i]));
    }
  }

  // Likewise. Past the last channel the scales and shifts are zeros, as the pixels are.
  __device__ void await_and_rectify(const tn_tiled_params &p, u32 k_block, u32 stage) const {
    u32 channel = (8 * k_block + threadIdx.x % 8) * CHUNK_ELEMENTS;
    const char *from = p.second + channel * ELEMENT_BYTES;
    uint4 scales = {}, shifts = {};
    if (channel < p.channels) {
      scales = *(const uint4 *)from;
      shifts = *(const uint4 *)(from + p.second_pitch * ELEMENT_BYTES);
    }
    await_oldest_copies();
    UNROLL for (int i = 0; i < PIXELS; i++) {
      shared_store(stage + place(i),
                   rectify_chunk<X_TYPE>(shared_load(stage + place(i)), scales, shifts));
    }
  }
};
