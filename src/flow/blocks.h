// Device memory for the tensors between stages, whose sizes only a run can tell. A block that is
// given back may be taken again at once, since all the work that uses blocks is on one stream.
#pragma once

#include "plan/backend.h"

typedef struct tn_block {
  struct tn_block *next;
  void *data;
  size_t bytes;
  uint64_t last_run;
} tn_block;

// Set `backend`, and the rest to zero.
typedef struct {
  const tn_backend *backend;
  tn_block *spare[256];  // By size, with four sizes to each power of two.
  uint64_t runs;
} tn_blocks;

// NULL if there is none of that size.
tn_block *tn_blocks_take_spare(tn_blocks *blocks, size_t bytes);
tn_status tn_blocks_allocate(const tn_blocks *blocks, size_t bytes, tn_block **out_block);
// Accepts NULL.
void tn_blocks_give_back(tn_blocks *blocks, tn_block *block);
// Frees the spare blocks that the last `runs` runs have not used. No queued work may use them.
void tn_blocks_trim(tn_blocks *blocks, uint64_t runs);
