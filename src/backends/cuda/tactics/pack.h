// Weights for the tile kernels, exactly as they will lie in shared memory: rows of biases as
// floats, and then [k-block][padded output][128 bytes]. A shortcut's k-blocks come last.
//
// With groups, each strip of 64 outputs sums over a window of channels that covers its groups, and
// has zeros for the other groups' channels.
#pragma once

#include "backends/cuda/tactics/epilogue.h"

typedef struct {
  // Each tap starts a k-block, and those run by rows of taps, then channels, then taps in a row.
  // Otherwise the taps follow each other with no gaps.
  bool whole_blocks;
  int64_t outputs, padded_outputs;  // Of all groups.
  int64_t channels;                 // In a window.
  int64_t tap_chunks;               // They are padded to this many chunks of 16 bytes.
  int64_t own_blocks, k_blocks;     // Without the shortcut's, and with them.
  // With shifts there is a row for each set of taps that may lie in the image. Its index has a bit
  // for each column of taps, and above those one for each row.
  int64_t bias_rows;
  // For TN_RECTIFIES: the elements in a row of scales, and in one of shifts, after the weights.
  int64_t norm_pitch;
} tn_packing;

tn_packing tn_packing_of(const tn_product *product, bool whole_blocks);

// Whether all outputs of a tile this wide have the same window.
bool tn_packing_suits_tile(const tn_product *product, int tile_outputs);
tn_groups tn_groups_of(const tn_product *product);
// Defines what tile.cuh needs to know of the product.
void tn_source_product(tn_text *source, const tn_site *site, const tn_product *product);

static inline size_t tn_packing_bias_bytes(tn_packing packing) {
  return (size_t)(packing.bias_rows * packing.padded_outputs) * sizeof(float);
}

static inline size_t tn_packing_weight_bytes(tn_packing packing) {
  return (size_t)(packing.k_blocks * packing.padded_outputs) * TN_BLOCK_BYTES;
}

static inline size_t tn_packing_norm_offset(tn_packing packing) {
  return tn_packing_bias_bytes(packing) + tn_packing_weight_bytes(packing);
}

// Whether the kernel has to change the pixels in shared memory.
static inline bool tn_product_scales_pixels(const tn_product *product) {
  return product->prologue == TN_GATES || product->prologue == TN_RECTIFIES;
}

// Both for tn_tactic. In float16 if the product is, and otherwise rounded to TF32 if `as_tf32`.
size_t tn_packed_size(const tn_site *site, bool whole_blocks);
void tn_pack(const tn_site *site, bool whole_blocks, bool as_tf32, void *packed);
