// What the tactics for FusedAttention share.
#pragma once

#include "backends/cuda/kernels/attention/params.h"
#include "backends/cuda/tactics/effort.h"
#include "backends/cuda/tactics/spread.h"
#include "ops/nn/fused_attention.kernel.h"

// A call, cut into items: some queries of one head each.
typedef struct {
  int64_t heads, queries, keys;
  int64_t tiles, items;  // Of one head, and of all.
  double keys_seen;      // By an item, on average.
  double tokens_moved;   // For a head. Keys that several items read mostly come from the cache.
} tn_attention_work;

tn_attention_work tn_attention_work_of(const tn_call *call, int block_queries);
// Whether the output lies in aligned rows along the depth.
bool tn_attention_has_rows(const tn_site *site);
// The instructions that a thread spends on each of its scores.
double tn_attention_score_cost(const tn_site *site);
// Begins a source, with what masks.cuh and softmax.cuh need.
void tn_source_attention(tn_text *source, const tn_site *site);
tn_attention_launch tn_attention_launch_of(const tn_job *job, const tn_attention_work *work);
