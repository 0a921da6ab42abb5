// Runs an engine over a list of pictures, a batch at a time.
#pragma once

#include "../inputs.h"
#include "../outputs.h"
#include "feeder.h"

// A picture that cannot be used is reported and skipped, and then the result is false.
bool run_series(tn_context *context, feeder *f, const word_list *pictures, request_list *requests);
