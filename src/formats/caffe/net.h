// What the files of the Caffe importer share: a network as its two files describe it.
#pragma once

#include <string.h>

#include "formats/caffe/caffe.h"
#include "formats/protobuf_text.h"

typedef struct tn_caffe_type tn_caffe_type;

// A tensor of weights. It is decoded when a layer first needs it.
typedef struct {
  tn_span stored;                 // A BlobProto in the caffemodel,
  const tn_pbtxt_field *written;  // or else one in the prototxt.
  tn_tensor tensor;
} tn_caffe_blob;

typedef enum {
  TN_CAFFE_COMPUTES = 0,
  TN_CAFFE_FEEDS,   // Its tops are inputs.
  TN_CAFFE_JUDGES,  // A loss or an accuracy, which only training and testing need.
} tn_caffe_role;

typedef struct {
  tn_fields fields;
  const char *name, *type_name;
  const tn_caffe_type *type;  // NULL if it is left to a plugin.
  tn_caffe_role role;
  tn_caffe_blob *blobs;
  size_t blob_count;
  bool is_filled;  // Its blobs are from its fillers.
} tn_caffe_layer;

typedef struct {
  const tn_caffe_options *options;
  tn_region region;
  tn_status misread;  // The failure of every tn_fields.
  tn_fields fields;
  TN_LIST(tn_caffe_layer) layers;  // Those of the TEST phase.
  tn_map stored;                   // A layer's name to its blobs in the caffemodel.
  // Spent on each graph by the layers that make more than the files hold.
  int64_t made_elements, unrolled_steps;
  bool needs_fixed_sizes;  // Found while lowering.
  bool is_lowered;         // So its warnings have been given.
} tn_caffe_net;

// A failure to read a field comes first, since what follows from its fallback may mislead.
tn_status tn_caffe_status(tn_caffe_net *net, tn_status status);

// ---- net.c ----

// Clear the net afterwards, even on failure.
tn_status tn_caffe_net_read(tn_caffe_net *net, tn_span prototxt);
void tn_caffe_net_clear(tn_caffe_net *net);

// ---- weights.c ----

bool tn_caffe_is_caffemodel(tn_span file);
// Gives each layer its blobs.
tn_status tn_caffe_find_blobs(tn_caffe_net *net);
tn_status tn_caffe_decode_blob(tn_caffe_net *net, const tn_caffe_layer *layer, size_t index);
// "'net.caffemodel'"
tn_phrase tn_caffe_weights_phrase(const tn_caffe_net *net);

// ---- inputs.c ----

typedef struct {
  tn_value *value;
  const tn_pbtxt_field *where;
  tn_shape shape;  // TN_DYNAMIC where a size is not known. The rank is -1 if nothing is.
} tn_caffe_input;

typedef TN_LIST(tn_caffe_input) tn_caffe_inputs;

// Each adds, with the declared shapes but without values, the inputs of the net or of one layer.
tn_status tn_caffe_declare_inputs(tn_caffe_net *net, tn_caffe_inputs *inputs);
tn_status tn_caffe_declare_tops(const tn_caffe_layer *layer, tn_caffe_inputs *inputs);
// Settles the shapes of those that the graph needs, and makes them its inputs. Their batch, height
// and width are dynamic where they are not known, or if `is_free`.
tn_status tn_caffe_add_inputs(tn_caffe_net *net, tn_caffe_inputs *inputs, bool is_free,
                              tn_graph *graph);

// ---- wire.c ----

// A node of a layer that Tenon will lower. Its `params` are the tn_caffe_layer.
extern const tn_op tn_caffe_pending;

// Fills a graph with a node for each layer that the outputs need.
tn_status tn_caffe_wire(tn_caffe_net *net, tn_graph *graph, tn_caffe_inputs *inputs);

// ---- foreign.c ----

// Gives the node of a layer that Tenon does not lower its blobs and parameters, for a plugin.
tn_status tn_caffe_furnish(tn_caffe_net *net, const tn_caffe_layer *layer, tn_graph *graph,
                           tn_node *node);

// ---- lower.c ----

// Ignores case and underscores, which also finds the old form's INNER_PRODUCT. NULL if unknown.
const tn_caffe_type *tn_caffe_find_type(const char *name);
// Replaces each pending node by standard operators.
tn_status tn_caffe_lower(tn_caffe_net *net, tn_graph *graph);
