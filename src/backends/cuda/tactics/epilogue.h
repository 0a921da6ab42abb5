// The end of every tuned kernel: it holds a few adjacent columns of one row of the result, runs the
// step's program on them, and stores them in whatever format the output has. `order` lists the
// output's axes with the columns' last.
#pragma once

#include "backends/cuda/codegen.h"
#include "plan/product.h"

// Whether the output and all that the program touches are float32 or float16, of rank 1 to 5.
bool tn_epilogue_fits(const tn_site *site);
// Whether every tensor of the call can be indexed with 32 bits.
bool tn_call_is_small(const tn_call *call);

// Begins a source, with `finish` of access.cuh for `lanes` columns (1, 2, 4 or 8) at a time.
void tn_source_epilogue(tn_text *source, const tn_site *site, const tn_program *program,
                        const int *order, int lanes);

tn_epilogue tn_epilogue_of_call(const tn_call *call, const int *order);

// The axes `order[0]` to `order[outer - 1]` make the rows.
tn_access tn_access_of_view(const tn_view *view, const int *order, int outer);
void tn_divisors_of_view(const tn_view *view, const int *order, int outer,
                         tn_divisor out[TN_OUTER_AXES]);
tn_divisor tn_divisor_of(int64_t divisor);
tn_axis tn_axis_of(const tn_sweep *sweep);
// Whether all positions along it, in the padding too, fit in 31 bits.
bool tn_sweep_is_small(const tn_sweep *sweep);
