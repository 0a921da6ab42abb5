#include "formats/caffe/lower.h"

#include "base/log.h"
#include "ops/plugin/registry.h"

static bool is_spelling_of(const char *name, const char *known) {
  for (; *name; name++) {
    if (*name == '_') continue;
    if (!*known || (*name | 0x20) != (*known | 0x20)) return false;
    known++;
  }
  return !*known;
}

const tn_caffe_type *const tn_caffe_families[] = {
    tn_caffe_activations, tn_caffe_detections, tn_caffe_moves,
    tn_caffe_norms,       tn_caffe_products,   tn_caffe_recurrences,
    tn_caffe_reductions,  tn_caffe_samplings,  NULL};

const tn_caffe_type *tn_caffe_find_type(const char *name) {
  for (const tn_caffe_type *const *family = tn_caffe_families; *family; family++)
    for (const tn_caffe_type *type = *family; type->name; type++)
      if (is_spelling_of(name, type->name)) return type;
  return NULL;
}

static bool is_listed(const char *list, const char *word) {
  size_t length = strlen(word);
  for (const char *at = list; at && (at = strstr(at, word)); at++)
    if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ' ')) return true;
  return false;
}

// Caffe refuses a field that it does not know. In the layer's own message, one would change the
// result; beside it, it is usually a fork's setting for training.
static tn_status check_fields(const tn_lowering *l) {
  static const char COMMON[] =
      "name type bottom top phase loss_weight param blobs propagate_down include exclude "
      "blobs_lr weight_decay blob_share_mode";
  const tn_caffe_layer *layer = l->layer;
  for (const tn_pbtxt_field *field = layer->fields.message->first; field; field = field->next)
    if (field != l->param.message && !is_listed(COMMON, field->name) && !l->net->is_lowered)
      tn_log(TN_LOG_WARNING, "line %zu, column %zu: a %s layer does not use '%s'", field->line,
             field->column, layer->type->name, field->name);
  const tn_pbtxt_field *field = l->param.message ? l->param.message->first : NULL;
  for (; field; field = field->next)
    if (!is_listed(layer->type->fields, field->name) && strcmp(field->name, "engine") != 0)
      return tn_pbtxt_locate(
          field, tn_error(TN_UNSUPPORTED, "'%s' is not a field that Tenon knows (these are: %s)",
                          field->name, layer->type->fields));
  return NULL;
}

static tn_status check_count(const char *what, int count, int least, int most) {
  if (count >= least && count <= most) return NULL;
  return tn_error(TN_INVALID_FORMAT, "it has %d %s%s, but takes at %s %d", count, what,
                  count == 1 ? "" : "s", count < least ? "least" : "most",
                  count < least ? least : most);
}

static tn_status emit_layer(tn_lowering *l) {
  const tn_caffe_type *type = l->layer->type;
  int least = type->has_no_bottoms ? 0 : (int)tn_max(type->least_bottoms, 1);
  TN_TRY(check_count("bottom", l->bottom_count, least, (int)tn_max(type->most_bottoms, least)));
  TN_TRY(check_count("top", l->top_count, 1, (int)tn_max(type->most_tops, 1)));
  for (int i = 0; i < l->bottom_count; i++)
    if (tn_lower_bottom(l, i)->info.type != TN_FLOAT32)
      return tn_error(TN_UNSUPPORTED, "bottom '%s' is %s, but Caffe's blobs are float32",
                      tn_lower_bottom(l, i)->name, tn_type_name(tn_lower_bottom(l, i)->info.type));
  TN_TRY(type->lower(l));
  TN_TRY(tn_lower_check_blobs(l));
  if (l->rw->graph->values.count > TN_MAX_NODES)
    return tn_error(TN_UNSUPPORTED, "the limit on nodes and their tensors is %d", TN_MAX_NODES);
  for (int i = 0; i < l->top_count && !l->rw->failure; i++) {
    if (!tn_value_is_fresh(l->tops[i])) l->tops[i] = TN_EMIT(l->rw, "Identity", l->tops[i]);
    if (l->tops[i]) l->rw->node->outputs[i]->info = l->tops[i]->info;
  }
  tn_rewriter_replace_all(l->rw, l->tops);
  return NULL;
}

static tn_status lower_rule(tn_rewriter *rw, tn_node *node) {
  if (tn_node_plugin(node)) return tn_infer_rule(rw, node);
  if (node->op != &tn_caffe_pending) return NULL;
  tn_caffe_layer *layer = node->params;
  tn_lowering l = {rw,
                   rw->context,
                   layer,
                   {NULL, layer->fields.failure},
                   tn_node_input(node, 0),
                   node->input_count,
                   node->output_count};
  if (layer->type->param) l.param = tn_fields_message(layer->fields, layer->type->param);
  TN_TRY(tn_caffe_status(l.net, check_fields(&l)));
  TN_TRY(TN_ALLOC(l.tops, (size_t)l.top_count));
  rw->stays_standard = true;
  tn_status status = emit_layer(&l);
  tn_free(l.tops);
  status = tn_status_first(rw->failure, status);
  rw->failure = NULL;
  return tn_caffe_status(l.net, status ? tn_pbtxt_locate(layer->fields.message, status) : NULL);
}

tn_status tn_caffe_lower(tn_caffe_net *net, tn_graph *graph) {
  return tn_rewrite(graph, &(tn_rule){lower_rule}, 1, net);
}

tn_status tn_lower_axis(tn_lowering *l, const char *name, int fallback, int *out_axis) {
  return tn_infer_axis(tn_fields_int(l->param, name, fallback), l->x->info.rank, out_axis);
}

tn_status tn_lower_check_rank(const tn_lowering *l, int bottom, int least, int most) {
  return tn_infer_check_rank(&(tn_infer){.node = l->rw->node}, bottom, least, most);
}

void tn_lower_sizes(tn_lowering *l, const char *name, int64_t least, int count, int64_t *sizes) {
  const char *listed = strcmp(name, "kernel") == 0 ? "kernel_size" : name;
  int given = tn_fields_ints(l->param, listed, least, sizes, count);
  for (int i = 1; given == 1 && i < count; i++) sizes[i] = sizes[0];
  if (given > 1 && given < count && !*l->param.failure)
    *l->param.failure =
        TN_PBTXT_ERROR(tn_fields_first(l->param, listed), "'%s' needs 1 value or %d, but has %d",
                       listed, count, given);
  for (int i = 0; count == 2 && i < count; i++) {
    tn_phrase own = {""};
    tn_phrase_add(&own, "%s_%c", name, "hw"[i]);
    sizes[i] = tn_fields_size(l->param, own.text, least, sizes[i]);
  }
}

tn_value *tn_lower_real(tn_lowering *l, double value) {
  return tn_emit_scalar(l->rw, TN_FLOAT32, value);
}

tn_value *tn_lower_affine(tn_lowering *l, tn_value *x, double scale, double shift) {
  if (scale != 1) x = TN_EMIT(l->rw, "Mul", x, tn_lower_real(l, scale));
  return shift != 0 ? TN_EMIT(l->rw, "Add", x, tn_lower_real(l, shift)) : x;
}

static tn_value *emit_range(tn_lowering *l, int first, int end) {
  int64_t axes[TN_MAX_RANK];
  for (int axis = first; axis < end; axis++) axes[axis - first] = axis;
  return tn_emit_ints(l->rw, axes, end - first);
}

tn_value *tn_lower_widen(tn_lowering *l, tn_value *x, int rank) {
  if (!x || x->info.rank >= rank) return x;
  return TN_EMIT(l->rw, "Unsqueeze", x, emit_range(l, x->info.rank, rank));
}

tn_value *tn_lower_axes_from(tn_lowering *l, const tn_value *x, int first) {
  return emit_range(l, first, x->info.rank);
}

tn_value *tn_lower_slice(tn_lowering *l, tn_value *x, int axis, int64_t first, int64_t end) {
  tn_rewriter *rw = l->rw;
  return TN_EMIT(rw, "Slice", x, TN_EMIT_INTS(rw, first), TN_EMIT_INTS(rw, end),
                 TN_EMIT_INTS(rw, axis));
}
