// Shares out the tiles of a step's output among the threads. No result depends on how it is cut.
#pragma once

#include "backends/cpu/tactics/epilogue.h"

// A tile that is wider must be one that the output holds as dense rows of float32.
enum { TN_WIDEST_TILE = 8192 };

typedef struct {
  int64_t rows, columns;  // Of a tile, at most.
  // No tile crosses from one section to the next. 0: there is only one.
  int64_t section_rows, section_columns;
} tn_tiling;

// Computes the operator's results. The sink starts at the tile's first element.
typedef void (*tn_tile_fn)(const void *context, tn_tile tile, const tn_sink *sink);

// For work that is the same for each element, with tiles of at most `most_columns`.
tn_tiling tn_tiling_by_size(const tn_epilogue *e, int64_t most_columns);

// Computes the whole step, its program included.
void tn_run_tiles(const tn_epilogue *e, tn_tiling tiling, tn_tile_fn compute, const void *context);
// Runs only the program, over an output that holds the operator's results if there are any.
void tn_run_program(const tn_job *job, const tn_program *program);
