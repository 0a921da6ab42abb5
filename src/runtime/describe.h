// The parts of an engine's description that other reports share.
#pragma once

#include "base/json.h"
#include "runtime/context.h"

void tn_describe_shape(tn_text *json, const char *key, const tn_shape *shape);
// The members that hold for a step of a stage at every shape.
void tn_describe_step(tn_text *json, const tn_flow *flow, size_t index, size_t step);
// Closes the object and clears the text. Unless `status` is a failure, hands the text over.
tn_status tn_describe_finish(tn_text *json, tn_status status, tn_buffer **out_json);
// Has `report` add an object's members, with the context entered. A failure "cannot `verb`".
tn_status tn_describe_run(tn_context *context, tn_status (*report)(tn_context *, tn_text *),
                          const char *verb, tn_buffer **out_json);
