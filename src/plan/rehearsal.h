// A prepared plan on its device with random data, to time steps among their neighbours.
#pragma once

#include "plan/plan.h"

// Zero is empty.
typedef struct {
  const tn_plan *plan;
  tn_addresses addresses;
  TN_LIST(void *) blocks;
} tn_rehearsal;

// Clear it afterwards, even on failure.
tn_status tn_rehearsal_init(tn_rehearsal *rehearsal, const tn_plan *plan);
void tn_rehearsal_clear(tn_rehearsal *rehearsal);

// The median time of `runs` back-to-back runs of the steps from `first` up to `end`, with the
// choices that they have now. Unless `first` is 0, they read what no earlier step has computed.
tn_status tn_rehearsal_time(const tn_rehearsal *rehearsal, size_t first, size_t end, int runs,
                            double *out_seconds);
