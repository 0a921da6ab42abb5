#include "backends/cuda/tactics/pack.h"

enum { BLOCK_CHUNKS = TN_BLOCK_BYTES / TN_CHUNK_BYTES, WIDEST_TILE = 256 };

// As first_channel of tile.cuh.
static int64_t window_start(const tn_product *product, int64_t output) {
  int64_t group = output / TN_STRIP * TN_STRIP / product->outputs;
  return group * product->channels / TN_OCTET * TN_OCTET;
}

static int64_t widest_window(const tn_product *product) {
  int64_t outputs = product->groups * product->outputs, widest = product->channels;
  for (int64_t first = 0; first < outputs && product->groups > 1; first += TN_STRIP) {
    int64_t groups = tn_ceil_div(tn_min(first + TN_STRIP, outputs), product->outputs);
    widest = tn_max(widest, groups * product->channels - window_start(product, first));
  }
  return widest;
}

static int64_t chunks_for(const tn_product *product, int64_t channels) {
  return tn_ceil_div(channels * (int64_t)tn_type_size(product->type), TN_CHUNK_BYTES);
}

tn_packing tn_packing_of(const tn_product *product, bool whole_blocks) {
  tn_packing packing = {whole_blocks, product->groups * product->outputs};
  packing.padded_outputs = tn_round_up(packing.outputs, TN_STRIP);
  packing.channels = widest_window(product);
  packing.tap_chunks =
      tn_round_up(chunks_for(product, packing.channels), whole_blocks ? BLOCK_CHUNKS : 1);
  packing.own_blocks = tn_ceil_div(packing.tap_chunks * tn_product_taps(product), BLOCK_CHUNKS);
  packing.k_blocks = packing.own_blocks +
                     tn_ceil_div(chunks_for(product, product->shortcut_channels), BLOCK_CHUNKS);
  packing.bias_rows =
      product->prologue == TN_SHIFTS ? (int64_t)1 << (product->y.taps + product->x.taps) : 1;
  packing.norm_pitch =
      product->prologue == TN_RECTIFIES ? tn_round_up(product->channels, TN_OCTET) : 0;
  return packing;
}

bool tn_packing_suits_tile(const tn_product *product, int tile_outputs) {
  return product->groups == 1 || tile_outputs <= TN_STRIP || product->outputs % tile_outputs == 0;
}

tn_groups tn_groups_of(const tn_product *product) {
  return (tn_groups){tn_divisor_of(product->outputs), (uint32_t)product->channels};
}

void tn_source_product(tn_text *source, const tn_site *site, const tn_product *product) {
  tn_source_epilogue(source, site, &product->rest, product->order, TN_OCTET);
  tn_source_define(source, "GATED", product->prologue == TN_GATES);
  tn_source_define(source, "RECTIFIED", product->prologue == TN_RECTIFIES);
  tn_source_define(source, "SHIFTED_Y", product->prologue == TN_SHIFTS ? product->y.taps : 0);
  tn_source_define(source, "SHIFTED_X", product->prologue == TN_SHIFTS ? product->x.taps : 0);
}

// A last tile may reach past the padded outputs, and reads what follows them.
size_t tn_packed_size(const tn_site *site, bool whole_blocks) {
  tn_product product;
  if (!tn_product_of_site(site, &product) || !product.weights) return 0;
  tn_packing packing = tn_packing_of(&product, whole_blocks);
  return tn_packing_norm_offset(packing) +
         2 * (size_t)packing.norm_pitch * tn_type_size(product.type) +
         (size_t)(WIDEST_TILE - TN_STRIP) * TN_BLOCK_BYTES;
}

// Within each 32, output 8q + 2j + e goes to row 8j + 2q + e. The tensor cores give thread q the
// rows 2q and 2q + 1 of each group j of 8, so it ends up with 8 adjacent outputs.
static int64_t row_of(int64_t output) {
  return output / 32 * 32 + output / 2 % 4 * 8 + output / 8 % 4 * 2 + output % 2;
}

// To the nearest, as cvt.rna does.
static float to_tf32(float x) {
  return isfinite(x) ? tn_bits_float((tn_float_bits(x) + 0x1000) & ~0x1fffu) : x;
}

// Where the nth chunk of a tap comes in the sum.
static int64_t chunk_of(const tn_product *product, const tn_packing *packing, int64_t tap,
                        int64_t n) {
  int64_t across = product->x.taps;
  if (!packing->whole_blocks) return tap * packing->tap_chunks + n;
  return (tap / across * packing->tap_chunks + n - n % BLOCK_CHUNKS) * across +
         tap % across * BLOCK_CHUNKS + n % BLOCK_CHUNKS;
}

static void pack_tap(const tn_product *product, const tn_packing *packing, bool as_tf32,
                     int64_t output, int64_t tap, char *blocks) {
  int64_t per_chunk = TN_CHUNK_BYTES / (int64_t)tn_type_size(product->type), row = row_of(output);
  int64_t at = output / product->outputs * product->channels - window_start(product, output);
  for (int64_t channel = 0, n = at / per_chunk, skipped = at % per_chunk;
       channel < product->channels; channel += per_chunk - skipped, skipped = 0, n++) {
    float values[TN_OCTET];
    int64_t count = tn_min(per_chunk - skipped, product->channels - channel);
    int64_t chunk = chunk_of(product, packing, tap, n);
    tn_product_weights(product, output, tap, channel, count, values);
    void *to = blocks + (chunk / BLOCK_CHUNKS * packing->padded_outputs + row) * TN_BLOCK_BYTES +
               ((chunk ^ row) % BLOCK_CHUNKS) * TN_CHUNK_BYTES;
    for (int64_t i = 0; i < count; i++) {
      if (product->type == TN_FLOAT16)
        ((uint16_t *)to)[skipped + i] = tn_float_to_half(values[i]);
      else
        ((float *)to)[skipped + i] = as_tf32 ? to_tf32(values[i]) : values[i];
    }
  }
}

static void pack_biases(const tn_product *product, const tn_packing *packing, int64_t output,
                        float *biases) {
  float bias = tn_product_bias(product, output);
  for (int64_t row = 0; row < packing->bias_rows; row++)
    biases[row * packing->padded_outputs + output] = bias;
  for (int64_t tap = 0; product->prologue == TN_SHIFTS && tap < tn_product_taps(product); tap++) {
    int64_t across = product->x.taps, bits = 1 << tap % across | 1 << (across + tap / across);
    float shift = tn_product_shift(product, output, tap);
    for (int64_t row = 0; row < packing->bias_rows; row++)
      if ((row & bits) == bits) biases[row * packing->padded_outputs + output] += shift;
  }
}

static void pack_norm(const tn_product *product, const tn_packing *packing, void *rows) {
  for (int64_t c = 0; packing->norm_pitch && c < product->channels; c++) {
    const tn_tensor *scales = product->scales, *shifts = product->shifts;
    tn_put_real(product->type, rows, c, tn_get_real(scales->type, scales->data, c));
    tn_put_real(product->type, rows, packing->norm_pitch + c,
                tn_get_real(shifts->type, shifts->data, c));
  }
}

void tn_pack(const tn_site *site, bool whole_blocks, bool as_tf32, void *packed) {
  tn_product product;
  if (!tn_product_of_site(site, &product)) return;
  tn_product shortcut = tn_product_shortcut(&product, NULL);
  tn_packing packing = tn_packing_of(&product, whole_blocks);
  char *blocks = (char *)packed + tn_packing_bias_bytes(packing);
  char *last_blocks = blocks + packing.own_blocks * packing.padded_outputs * TN_BLOCK_BYTES;
  pack_norm(&product, &packing, (char *)packed + tn_packing_norm_offset(packing));
  for (int64_t output = 0; output < packing.outputs; output++) {
    pack_biases(&product, &packing, output, packed);
    for (int64_t tap = 0; tap < tn_product_taps(&product); tap++)
      pack_tap(&product, &packing, as_tf32, output, tap, blocks);
    pack_tap(&shortcut, &packing, as_tf32, output, 0, last_blocks);
  }
}
