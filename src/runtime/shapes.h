// Turns the shapes that a caller lists into an engine's bounds and its lists of shapes to tune for.
#pragma once

#include "runtime/engine.h"

// `declared` is empty, or has for each input the shape to tune for if none is given.
tn_status tn_engine_set_profiles(tn_engine *engine, const tn_build_options *options,
                                 const tn_shape_list *declared);
