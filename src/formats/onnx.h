// ONNX models, in and out.
#pragma once

#include "graph/graph.h"

typedef struct {
  // Where external weights are: beside the model's file, or in `weights`, which lies in `owner`.
  const char *path;
  tn_span weights;
  tn_blob *owner;
  // If any, the tensors to use as outputs.
  const char *const *outputs;
  size_t output_count;
  // The model's memory is the caller's own, and is given back to the system as weights are copied
  // out of it. Otherwise they would be there twice.
  bool consumes_model;
} tn_onnx_options;

// Gives a sorted, verified graph whose operators are bound. It keeps nothing of `model`.
tn_status tn_onnx_import(tn_span model, const tn_onnx_options *options, tn_graph **out_graph);

// Reads a TensorProto. A type that Tenon lacks gives a tensor with no elements.
tn_status tn_onnx_read_tensor(tn_span message, const tn_onnx_options *options,
                              tn_tensor *out_tensor);

typedef struct {
  const tn_tensor *tensor;
  size_t offset;  // A multiple of TN_BLOB_ALIGNMENT.
} tn_onnx_weight;

// A ModelProto and, if its weights are external, where each belongs among `weight_bytes`.
typedef struct {
  tn_text message;
  TN_LIST(tn_onnx_weight) weights;
  size_t weight_bytes;
} tn_onnx_model;

typedef enum { TN_ONNX_FOR_ENGINE, TN_ONNX_WHOLE } tn_onnx_form;

// For a simplified graph. Clear the model afterwards, even on failure.
tn_status tn_onnx_export(const tn_graph *graph, tn_onnx_form form, tn_onnx_model *out_model);
void tn_onnx_model_clear(tn_onnx_model *model);
// A ModelProto for other tools, with its weights inside. Refuses nodes that ONNX does not define.
tn_status tn_onnx_export_standard(const tn_graph *graph, tn_blob **out_bytes);
