// Pools and depthwise convolutions, whose windows keep to one channel.
#pragma once

#include "plan/product.h"

typedef struct {
  bool is_max, is_global;
} tn_pool_kind;

// False unless the site is a pool over an image of rank 3 or 4, with such rows along its channels.
bool tn_pool_of_site(const tn_site *site, tn_pool_kind *out_kind);

// A depthwise convolution's weights as floats: a row of biases, and then a row for each tap.
size_t tn_depthwise_bytes(const tn_product *product, int64_t row_length);
void tn_depthwise_pack(const tn_product *product, int64_t row_length, float *packed);
