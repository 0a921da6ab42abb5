// Lowering one layer to standard ONNX operators. Everything in ops/emit.h may be used, in the forms
// of TN_CAFFE_OPSET.
#pragma once

#include "formats/caffe/net.h"
#include "ops/emit.h"
#include "ops/infer.h"

enum { TN_CAFFE_OPSET = 19 };

typedef struct {
  tn_rewriter *rw;
  tn_caffe_net *net;
  tn_caffe_layer *layer;
  tn_fields param;  // The message of the layer's type.
  tn_value *x;      // The first bottom.
  int bottom_count, top_count;
  tn_value **tops;  // To be filled in.
  size_t blobs_taken;
} tn_lowering;

struct tn_caffe_type {
  const char *name;
  tn_status (*lower)(tn_lowering *l);
  const char *param;   // The name of its message.
  const char *fields;  // Those of that message, with spaces between them.
  // 0 is 1.
  int least_bottoms, most_bottoms, most_tops;
  bool has_no_bottoms;
};

// Each family's table ends with a row that has no name.
extern const tn_caffe_type tn_caffe_activations[], tn_caffe_detections[], tn_caffe_moves[],
    tn_caffe_norms[], tn_caffe_products[], tn_caffe_recurrences[], tn_caffe_reductions[],
    tn_caffe_samplings[];
// Ends with NULL.
extern const tn_caffe_type *const tn_caffe_families[];

static inline tn_value *tn_lower_bottom(const tn_lowering *l, int index) {
  return tn_node_input(l->rw->node, index);
}

// An axis of the first bottom, which may be counted from the end.
tn_status tn_lower_axis(tn_lowering *l, const char *name, int fallback, int *out_axis);
tn_status tn_lower_check_rank(const tn_lowering *l, int bottom, int least, int most);
// Sets those of `count` sizes that `name` gives, or `name_h` and `name_w`. "kernel" is kernel_size.
void tn_lower_sizes(tn_lowering *l, const char *name, int64_t least, int count, int64_t *sizes);

// These give NULL on failure, as those of ops/emit.h do.

tn_value *tn_lower_real(tn_lowering *l, double value);
// x * scale + shift, without the parts that do nothing.
tn_value *tn_lower_affine(tn_lowering *l, tn_value *x, double scale, double shift);
// With axes of size 1 added at the end, up to `rank`.
tn_value *tn_lower_widen(tn_lowering *l, tn_value *x, int rank);
// The axes of `x` from `first` on, as a vector.
tn_value *tn_lower_axes_from(tn_lowering *l, const tn_value *x, int first);
// The part of `x` from `first` up to `end` on one axis.
tn_value *tn_lower_slice(tn_lowering *l, tn_value *x, int axis, int64_t first, int64_t end);

// ---- blobs.c ----

// A float32 constant of zeros, for the caller to fill.
tn_value *tn_lower_constant(tn_lowering *l, const tn_shape *shape);
// The layer's next blob, which must have this shape but for axes of size 1. `filler` names the
// field that says how Caffe would initialise it, or is NULL.
tn_value *tn_lower_blob(tn_lowering *l, const char *filler, const tn_info *shape);
// TN_LOWER_BLOB(l, "bias_filler", tn_dim_of(outputs))
#define TN_LOWER_BLOB(l, filler, ...) tn_lower_blob(l, filler, &TN_INFO(TN_FLOAT32, __VA_ARGS__))
// Refuses blobs that the layer has left over.
tn_status tn_lower_check_blobs(const tn_lowering *l);
