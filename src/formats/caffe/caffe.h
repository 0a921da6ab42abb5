// Caffe networks, which become the same kind of graph as ONNX models do.
#pragma once

#include "formats/engine_file.h"

typedef struct {
  tn_span weights;           // The caffemodel. No data if there is none.
  const char *weights_path;  // For messages. NULL if it came from memory.
  // For its outputs, its shapes and their bounds.
  const tn_build_options *build;
} tn_caffe_options;

// Whether a file is meant for tn_caffe_import, which may then say what is wrong with it.
bool tn_caffe_recognize(tn_span file, bool has_weights);

// Gives a verified graph whose operators are bound, and which keeps nothing of the two files. If
// all the inputs' sizes are declared or given, `declared` gets a shape for each input.
tn_status tn_caffe_import(tn_span prototxt, const tn_caffe_options *options, tn_graph **out_graph,
                          tn_shape_list *declared);
