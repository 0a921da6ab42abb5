// The first half of making a plan: running the shape rules on numbers.
#include "ops/infer.h"
#include "plan/plan.h"

// Where a term was first seen. Formats, fusions and kernels rest on what the symbolic shapes
// proved, so each concrete shape is held to those.
typedef struct {
  const tn_value *value;
  int axis;
} witness;

static tn_status check_axis(const tn_plan *plan, tn_map *witnesses, const tn_value *value,
                            int axis) {
  tn_dim proved = value->info.dims[axis];
  int64_t expected = proved.value, size = plan->infos[value->id].dims[axis].value;
  if (proved.term) {
    witness *first = tn_map_get(witnesses, &proved.term, sizeof proved.term);
    if (!first) {
      TN_TRY(TN_REGION_ALLOC(&witnesses->keys, first, 1));
      *first = (witness){value, axis};
      return tn_map_set(witnesses, &proved.term, sizeof proved.term, first);
    }
    expected += plan->infos[first->value->id].dims[first->axis].value -
                first->value->info.dims[first->axis].value;
  }
  if (size == expected) return NULL;
  return tn_error(TN_UNSUPPORTED,
                  "axis %d of '%s' has size %" PRId64 ", where the engine relies on %" PRId64, axis,
                  value->producer ? tn_node_label(value->producer) : value->name, size, expected);
}

static tn_status check_value(const tn_plan *plan, tn_map *witnesses, const tn_value *value) {
  if (plan->infos[value->id].rank != value->info.rank)
    return tn_error(TN_UNSUPPORTED, "the rank of '%s' depends on the shapes of the inputs",
                    value->name);
  for (int axis = 0; axis < value->info.rank; axis++)
    TN_TRY(check_axis(plan, witnesses, value, axis));
  return NULL;
}

static tn_status keep_key(tn_plan *plan, const tn_value *input, const tn_tensor *given) {
  tn_tensor *copy;
  TN_TRY(TN_REGION_ALLOC(&plan->region, copy, 1));
  TN_TRY(TN_PUSH(plan->computed, copy));
  TN_TRY(tn_tensor_create(given->type, &given->shape, copy));
  memcpy(copy->data, given->data, given->bytes);
  plan->infos[input->id].constant = copy;
  return NULL;
}

static tn_status compute_now(tn_plan *plan, const tn_node *node) {
  size_t id = tn_node_output(node)->id;
  tn_tensor *tensor;
  TN_TRY(TN_REGION_ALLOC(&plan->region, tensor, 1));
  TN_TRY(TN_PUSH(plan->computed, tensor));
  tn_status status = tn_node_evaluate(node, plan->infos, plan->placements[id].params, NULL, tensor);
  plan->infos[id].constant = tensor;
  return tn_status_annotate(status, "%s", tn_node_phrase(node).text);
}

static tn_status infer_node(tn_plan *plan, const tn_node *node, tn_algebra *algebra) {
  size_t id = tn_node_output(node)->id;
  char *params = NULL;
  if (node->op->params_size) TN_TRY(TN_REGION_ALLOC(&plan->region, params, node->op->params_size));
  plan->placements[id].params = params;
  tn_infer in = {node, algebra, &plan->region, plan->infos, &plan->infos[id], params};
  TN_TRY(tn_infer_node(&in));
  assert(tn_info_is_concrete(in.out));
  return plan->executable->schedule->slots.items[id].home == TN_IN_PLAN ? compute_now(plan, node)
                                                                        : NULL;
}

static tn_status infer_all(tn_plan *plan, const tn_feed *feed, tn_algebra *algebra,
                           tn_map *witnesses) {
  const tn_graph *graph = plan->executable->schedule->graph;
  TN_TRY(TN_REGION_ALLOC(&plan->region, plan->infos, graph->values.count));
  TN_TRY(TN_REGION_ALLOC(&plan->region, plan->placements, graph->values.count));
  TN_TRY(TN_REGION_ALLOC(&plan->region, plan->steps, plan->executable->schedule->steps.count));
  for (size_t i = 0; i < graph->values.count; i++)
    if (graph->values.items[i]->info.constant) plan->infos[i] = graph->values.items[i]->info;
  for (size_t i = 0; i < graph->inputs.count; i++) {
    const tn_value *input = graph->inputs.items[i];
    plan->infos[input->id] = tn_info_of_shape(input->info.type, &feed->shapes[i]);
    if (tn_schedule_input(plan->executable->schedule, i)->is_key)
      TN_TRY(keep_key(plan, input, feed->tensors[i]));
    TN_TRY(check_value(plan, witnesses, input));
  }
  TN_EACH_NODE(node, graph) {
    TN_TRY(infer_node(plan, node, algebra));
    TN_TRY(check_value(plan, witnesses, tn_node_output(node)));
  }
  return NULL;
}

// The model passed the same rules when it was built, so the shapes are at fault.
static tn_status refuse(tn_status failure, const tn_graph *graph, const tn_shape *shapes) {
  tn_phrase phrase = {""};
  for (size_t i = 0; i < graph->inputs.count; i++) {
    const char *name = graph->inputs.items[i]->name;
    tn_phrase_add(&phrase, *name ? "%s'%s' %s" : "%s%s%s", i ? ", " : "", name,
                  tn_shape_phrase(&shapes[i]).text);
  }
  return tn_failure_annotate(tn_status_recode(failure, TN_INVALID_FORMAT, TN_INVALID_ARGUMENT),
                             "the model cannot take %s", phrase.text);
}

// An input's terms are the first ones, and have nothing added to them.
static tn_status compare_axes(const tn_graph *graph, const tn_shape *shapes, witness *witnesses,
                              int64_t *sizes) {
  for (size_t i = 0; i < graph->inputs.count; i++) {
    const tn_value *input = graph->inputs.items[i];
    for (int axis = 0; axis < input->info.rank; axis++) {
      tn_dim dim = input->info.dims[axis];
      witness *first = &witnesses[dim.term];
      if (!first->value) {
        *first = (witness){input, axis};
        sizes[dim.term] = shapes[i].dims[axis];
      }
      if (dim.term && sizes[dim.term] != shapes[i].dims[axis])
        return tn_error(TN_INVALID_ARGUMENT,
                        "axis '%s' is %" PRId64 " in input '%s' (axis %d), but %" PRId64
                        " in input '%s' (axis %d); they must agree",
                        tn_graph_axis_name(graph, dim), sizes[dim.term], first->value->name,
                        first->axis, shapes[i].dims[axis], input->name, axis);
    }
  }
  return NULL;
}

tn_status tn_check_shared_axes(const tn_graph *graph, const tn_shape *input_shapes) {
  witness *witnesses;
  int64_t *sizes = NULL;
  tn_status status = TN_ALLOC(witnesses, graph->axis_names.count + 1);
  if (!status) status = TN_ALLOC(sizes, graph->axis_names.count + 1);
  if (!status) status = compare_axes(graph, input_shapes, witnesses, sizes);
  tn_free(witnesses);
  tn_free(sizes);
  return status ? refuse(status, graph, input_shapes) : NULL;
}

tn_status tn_plan_create(const tn_executable *executable, const tn_feed *feed, tn_plan **out_plan) {
  tn_plan *plan;
  *out_plan = NULL;
  TN_TRY(TN_ALLOC(plan, 1));
  plan->executable = executable;
  tn_algebra algebra = {0};
  tn_map witnesses = {0};  // Not an array: a small segment has the numbering of the whole graph.
  tn_status status = infer_all(plan, feed, &algebra, &witnesses);
  tn_map_clear(&witnesses);
  tn_algebra_clear(&algebra);
  if (!status) {
    *out_plan = plan;
    return NULL;
  }
  tn_plan_destroy(plan);
  return refuse(status, executable->schedule->graph, feed->shapes);
}

bool tn_plan_is_for(const tn_plan *plan, const tn_feed *feed) {
  const tn_graph *graph = plan->executable->schedule->graph;
  for (size_t i = 0; i < graph->inputs.count; i++) {
    const tn_info *info = &plan->infos[graph->inputs.items[i]->id];
    for (int axis = 0; axis < info->rank; axis++)
      if (info->dims[axis].value != feed->shapes[i].dims[axis]) return false;
    const tn_tensor *key = info->constant;
    if (key && memcmp(key->data, feed->tensors[i]->data, key->bytes) != 0) return false;
  }
  return true;
}
