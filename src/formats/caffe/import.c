// A network is lowered twice. With the declared sizes it is checked as Caffe would check it, so a
// caffemodel that does not fit is refused by layer and shape. The graph that is kept has its batch,
// height and width open.
#include "formats/caffe/lower.h"
#include "formats/onnx_fields.h"
#include "formats/protobuf.h"
#include "formats/recognize.h"

static bool is_utf16(tn_span file) {
  return file.size > 1 &&
         (memcmp(file.data, "\xff\xfe", 2) == 0 || memcmp(file.data, "\xfe\xff", 2) == 0);
}

bool tn_caffe_recognize(tn_span file, bool has_weights) {
  if (tn_pbtxt_recognize(file) || is_utf16(file) || tn_caffe_is_caffemodel(file)) return true;
  return has_weights && !tn_pb_bytes(file, MODEL_GRAPH).data;
}

static tn_status check_is_text(tn_span file) {
  if (tn_pbtxt_recognize(file)) return NULL;
  if (is_utf16(file)) return tn_error(TN_INVALID_FORMAT, "it is text in UTF-16; save it as UTF-8");
  if (tn_caffe_is_caffemodel(file))
    return tn_error(TN_INVALID_FORMAT,
                    "it is a caffemodel; give the network's prototxt as the model, and this file "
                    "as its weights (--weights)");
  return tn_recognize_foreign(file, "a prototxt");
}

static tn_status fill_graph(tn_caffe_net *net, bool is_free, tn_graph *graph,
                            tn_caffe_inputs *inputs) {
  graph->opset = TN_CAFFE_OPSET;
  inputs->count = 0;
  net->made_elements = net->unrolled_steps = 0;
  TN_TRY(tn_caffe_status(net, tn_caffe_wire(net, graph, inputs)));
  TN_TRY(tn_graph_bind_ops(graph));
  TN_TRY(tn_caffe_status(net, tn_caffe_add_inputs(net, inputs, is_free, graph)));
  return tn_caffe_lower(net, graph);
}

static tn_status list_declared(const tn_caffe_inputs *inputs, tn_shape_list *declared) {
  for (size_t i = 0; i < inputs->count; i++)
    for (int axis = 0; axis < inputs->items[i].shape.rank; axis++)
      if (inputs->items[i].shape.dims[axis] == TN_DYNAMIC) return NULL;
  for (size_t i = 0; i < inputs->count; i++) TN_TRY(TN_PUSH(*declared, inputs->items[i].shape));
  return NULL;
}

static tn_status make_graph(tn_caffe_net *net, tn_caffe_inputs *inputs, tn_graph **graph) {
  TN_TRY(tn_graph_create(graph));
  TN_TRY(fill_graph(net, false, *graph, inputs));
  if (net->needs_fixed_sizes) return NULL;
  net->is_lowered = true;
  tn_graph_destroy(*graph);
  TN_TRY(tn_graph_create(graph));
  return fill_graph(net, true, *graph, inputs);
}

tn_status tn_caffe_import(tn_span prototxt, const tn_caffe_options *options, tn_graph **out_graph,
                          tn_shape_list *declared) {
  tn_caffe_net net = {options};
  tn_caffe_inputs inputs = {0};
  tn_graph *graph = NULL;
  tn_status status = check_is_text(prototxt);
  if (!status) status = tn_caffe_net_read(&net, prototxt);
  if (!status) status = make_graph(&net, &inputs, &graph);
  if (!status) status = list_declared(&inputs, declared);
  tn_free(inputs.items);
  tn_caffe_net_clear(&net);
  if (status) tn_graph_destroy(graph);
  *out_graph = status ? NULL : graph;
  return status;
}
