// What the tactics share whose steps are bound by memory: how their tensors lie, how their work is
// spread over threads, and how long that takes.
#pragma once

#include "backends/cuda/kernels/spread.h"
#include "backends/cuda/tactics/epilogue.h"

enum {
  TN_SMALL_BLOCK_BITS = 8,
  // Half a warp: with two octets of float16 from each row, it uses whole sectors both ways.
  TN_CROSSING_BAND_BITS = 4,
};

typedef struct {
  // From the outermost to the innermost, but those that are known to have size 1 come first.
  int order[TN_MAX_RANK];
  int innermost;
  bool is_aligned;  // It can be loaded in octets along that axis.
} tn_lie;

// For a value of rank 1 or more.
tn_lie tn_lie_of(const tn_site *site, const tn_value *value);
// Whether a value is stored as float32 or float16.
bool tn_site_has_floats(const tn_site *site, const tn_value *value);
// Begins the source of a kernel that has no epilogue, with the rest of access.cuh.
void tn_source_begin_bare(tn_text *source);
// Defines X_TYPE and X_ALIGNED, for the step's first input, and includes spread.cuh.
void tn_source_spread(tn_text *source, const tn_site *site, bool is_aligned);

tn_bands tn_bands_of(int64_t rows, int64_t pieces, int height_bits);
int64_t tn_bands_threads(const tn_bands *bands, int64_t rows);

// `are_items_adjacent`: in memory, rather than the elements of one item.
tn_teams tn_teams_of(int size_bits, bool are_items_adjacent);
// The size of a team that adds up this many terms, about two to a member.
int tn_team_bits_for(int64_t terms);
static inline int64_t tn_teams_blocks(int size_bits, int64_t items) {
  return tn_ceil_div(items, TN_SMALL_BLOCK >> size_bits);
}

// Of one launch that reads the first input and writes the output at the speed of memory.
double tn_streaming_seconds(const tn_call *call);
// What it adds that each thread of these blocks waits for memory `trips` times in turn.
double tn_waiting_seconds(const tn_site *site, int64_t blocks, double trips);
