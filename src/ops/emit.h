// Adding operators from a rewrite rule or an expansion, as they are in the newest opset.
//
// Each function gives a value whose type and shape are already inferred, and which is a constant if
// it is small and made from constants. On failure it gives NULL, and from then on all do nothing,
// so calls can be nested. Test `rw->failure` before looking into a value; the rewriter reports it.
#pragma once

#include "base/thread.h"
#include "ops/op.h"

// TN_EMIT(rw, "Add", a, b). An optional input that is left out is NULL.
#define TN_EMIT(rw, op_type, ...) TN_EMIT_WITH(rw, op_type, NULL, __VA_ARGS__)
// TN_EMIT_WITH(rw, "Concat", TN_ATTRIBUTES(TN_INT("axis", 1)), a, b)
#define TN_EMIT_WITH(rw, op_type, attributes, ...) \
  tn_emit(rw, op_type, attributes, (tn_value *[TN_KERNEL_INPUTS]){__VA_ARGS__}, TN_KERNEL_INPUTS)

// Numbers are copied. Names and strings must live as long as the graph.
// clang-format off
#define TN_ATTRIBUTES(...) ((const tn_attribute[]){__VA_ARGS__, {0}})
#define TN_INT(name, value) {name, TN_ATTRIBUTE_INT, 1, .ints = (const int64_t[]){value}}
#define TN_INTS(name, values, count) {name, TN_ATTRIBUTE_INTS, (size_t)(count), .ints = (values)}
#define TN_FLOAT(name, value) {name, TN_ATTRIBUTE_FLOAT, 1, .floats = (const float[]){value}}
#define TN_STRING(name, value) {name, TN_ATTRIBUTE_STRING, .string = (value)}
// clang-format on

// `attributes` is NULL, or ends with one that has no name. `inputs` may end with NULLs.
tn_value *tn_emit(tn_rewriter *rw, const char *op_type, const tn_attribute *attributes,
                  tn_value *const *inputs, int count);
// The same, for a node with several outputs.
void tn_emit_many(tn_rewriter *rw, const char *op_type, const tn_attribute *attributes,
                  tn_value *const *inputs, int count, tn_value **outputs, int output_count);
// With the opset and attributes of `like`, and its operator unless `op` is given.
tn_value *tn_emit_like(tn_rewriter *rw, const tn_node *like, const tn_op *op,
                       tn_value *const *inputs, int count);

// The constants that a node gives, if they can be computed now and are worth keeping. Otherwise, or
// if the first has over `limit` elements, leaves `results` alone. It has room for TN_HOST_OUTPUTS.
tn_status tn_emit_folded(tn_rewriter *rw, const tn_node *node, int64_t limit, tn_pool *pool,
                         tn_value **results);

// Keeps a node whole, and gives its outputs what is known of its expansion's results.
tn_status tn_emit_adopt_shapes(tn_rewriter *rw, tn_node *node, tn_value *const *results);

// ---- Shorthands ----

tn_value *tn_emit_scalar(tn_rewriter *rw, tn_type type, double value);
// Of the type that `like` has.
tn_value *tn_emit_scalar_like(tn_rewriter *rw, const tn_value *like, double value);
// A vector of int64.
tn_value *tn_emit_ints(tn_rewriter *rw, const int64_t *values, int count);
// TN_EMIT_INTS(rw, 0, -1)
#define TN_EMIT_INTS(rw, ...) \
  tn_emit_ints(rw, (const int64_t[]){__VA_ARGS__}, (int)TN_COUNT(((const int64_t[]){__VA_ARGS__})))

// Gives `x` itself if it has that type.
tn_value *tn_emit_cast(tn_rewriter *rw, tn_value *x, tn_type type);
// A 0 in `shape` is a size, so that empty tensors pass.
tn_value *tn_emit_in_shape(tn_rewriter *rw, tn_value *x, tn_value *shape);
// To [-1,1,...,1] of rank `rank`.
tn_value *tn_emit_column(tn_rewriter *rw, tn_value *x, int rank);
// The sizes of the axes of `x` from `first` up to `end`, as a vector.
tn_value *tn_emit_sizes(tn_rewriter *rw, tn_value *x, int first, int end);
tn_value *tn_emit_transpose(tn_rewriter *rw, tn_value *x, const int64_t *perm);
// TN_EMIT_CONCAT(rw, 0, a, b, c)
#define TN_EMIT_CONCAT(rw, axis, ...) \
  TN_EMIT_WITH(rw, "Concat", TN_ATTRIBUTES(TN_INT("axis", axis)), __VA_ARGS__)
