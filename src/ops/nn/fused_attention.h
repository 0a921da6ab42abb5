#pragma once

#include "ops/emit.h"
#include "ops/nn/fused_attention.kernel.h"

// `inputs` has TN_ATTENTION_INPUTS entries.
tn_value *tn_emit_fused_attention(tn_rewriter *rw, const tn_attention_params *params,
                                  tn_value *const *inputs);
