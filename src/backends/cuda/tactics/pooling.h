// What the tactics share that run kernels/pooling.cuh.
#pragma once

#include "backends/cuda/kernels/pooling.h"
#include "backends/cuda/tactics/effort.h"
#include "backends/cuda/tactics/epilogue.h"

// The options of such a tactic.
enum { TN_POOL_SLICES, TN_POOL_PARTS, TN_POOL_GROUP, TN_POOL_BLOCK };

// Leaves it to the caller to say where things lie.
tn_sums tn_sums_of(int64_t images, int64_t per_image, int64_t terms, bool is_weighted, int threads);
// What a thread issues for them.
double tn_sums_instructions(const tn_sums *sums, int threads);

// False if a block has too few threads for its octets.
bool tn_pooling_of(const tn_view *image, const int *options, tn_pooling *out_pooling);
// Of pooling alone. Its shared memory is the scratch.
tn_effort tn_pooling_effort(const tn_pooling *pooling, const tn_view *image, int threads);

void tn_pooling_describe(const tn_choice *choice, tn_phrase *phrase);
