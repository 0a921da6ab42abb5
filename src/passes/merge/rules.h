// The rules of tn_graph_merge_layers. Each has a file here, and looks at the last node of its
// pattern.
#pragma once

#include "ops/emit.h"
#include "passes/passes.h"

static inline const tn_abilities *tn_merge_abilities(const tn_rewriter *rw) { return rw->context; }
