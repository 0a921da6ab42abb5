// Writes a graph as a model that any tool for ONNX can read.
#include "formats/onnx.h"
#include "formats/onnx_fields.h"
#include "formats/protobuf.h"
#include "ops/plugin/registry.h"

static tn_status check_standard(const tn_graph *graph) {
  enum { MOST_NAMED = 20 };
  tn_text list = {0};
  size_t count = 0;
  TN_EACH_NODE(node, graph) {
    if ((!tn_node_plugin(node) && !node->op->is_in_any_domain) || count++ >= MOST_NAMED) continue;
    tn_text_add(&list, "%s %s", count > 1 ? "," : "standard ONNX has no form for",
                tn_node_phrase(node).text);
    if (tn_node_plugin(node)) tn_text_add(&list, " of a plugin");
  }
  if (!count) return NULL;
  if (count > MOST_NAMED) tn_text_add(&list, " and %zu more", count - MOST_NAMED);
  tn_text_add(&list, "; choosing earlier tensors as the outputs leaves such nodes out");
  return tn_text_to_error(&list, TN_UNSUPPORTED);
}

static tn_status check_size(size_t bytes) {
  if (bytes <= INT32_MAX) return NULL;
  return tn_error(TN_UNSUPPORTED,
                  "it needs at least %zu bytes, but the limit on an ONNX file is 2 GiB", bytes);
}

tn_status tn_onnx_export_standard(const tn_graph *graph, tn_blob **out_bytes) {
  *out_bytes = NULL;
  TN_TRY(check_standard(graph));
  size_t weights = 0;
  for (size_t i = 0; i < graph->values.count; i++)
    if (graph->values.items[i]->uses) weights += graph->values.items[i]->tensor.bytes;
  TN_TRY(check_size(weights));
  tn_onnx_model model;
  tn_status status = tn_onnx_export(graph, TN_ONNX_WHOLE, &model);
  tn_pb_put_string(&model.message, MODEL_PRODUCER, "tenon");
  tn_pb_put_string(&model.message, MODEL_PRODUCER_VERSION, TN_VERSION);
  if (!status) status = tn_text_status(&model.message);
  if (!status) status = check_size(model.message.size);
  if (!status) status = tn_blob_copy(tn_text_span(&model.message), out_bytes);
  tn_onnx_model_clear(&model);
  return status;
}
