#pragma once

#include "backends/cpu/tactics/tiles.h"
#include "plan/boxes.h"

// Copies a box of reals into the job's output. One with no source is filled with `fill`. Without a
// pool, the caller does it all.
void tn_box_copy(const tn_job *job, const tn_box *box, float fill, tn_pool *pool);
