// Computes only once what a model computes twice, as exporters do a mask for every layer.
#include "passes/merge/rules.h"

// All that decides a node's result.
typedef struct {
  char bytes[1024];
  size_t size;  // Beyond the room, if there was too much.
} recipe;

static void add(recipe *r, const void *data, size_t size) {
  if (size && r->size + size <= sizeof r->bytes) memcpy(r->bytes + r->size, data, size);
  r->size += size;
}

static void add_number(recipe *r, int64_t number) { add(r, &number, sizeof number); }

// Each use of a small constant tends to have its own copy.
static void add_input(recipe *r, const tn_value *input) {
  enum { SMALL_BYTES = 64 };
  const tn_tensor *constant = input ? input->info.constant : NULL;
  if (!constant || constant->bytes > SMALL_BYTES) {
    add_number(r, input ? (int64_t)input->id : -1);
    return;
  }
  add_number(r, -1 - (int64_t)constant->type);
  add_number(r, constant->shape.rank);
  add(r, constant->shape.dims, (size_t)constant->shape.rank * sizeof(int64_t));
  add(r, constant->data, constant->bytes);
}

static bool add_attribute(recipe *r, const tn_attribute *a) {
  add(r, a->name, strlen(a->name) + 1);
  add_number(r, (int64_t)a->count);
  if (a->ints) add(r, a->ints, a->count * sizeof *a->ints);
  if (a->floats) add(r, a->floats, a->count * sizeof *a->floats);
  if (a->string) add(r, a->string, strlen(a->string) + 1);
  return !a->strings && !a->tensor;
}

static bool write_recipe(const tn_node *node, recipe *r) {
  int64_t head[] = {(intptr_t)node->op, node->opset, node->keeps, node->input_count};
  r->size = 0;
  add(r, head, sizeof head);
  for (int i = 0; i < node->input_count; i++) add_input(r, node->inputs[i].value);
  for (int i = 0; i < node->attribute_count; i++)
    if (!add_attribute(r, &node->attributes[i])) return false;
  return r->size <= sizeof r->bytes;
}

// It must be the last rule, so that a node is noted only once it has its final form and place.
tn_status tn_merge_repeat(tn_rewriter *rw, tn_node *node) {
  tn_map *seen = &((tn_merging *)rw->context)->recipes;
  recipe r;
  if (!write_recipe(node, &r)) return NULL;
  const tn_node *first = tn_map_get(seen, r.bytes, r.size);
  if (!first || first->removed) return tn_map_set(seen, r.bytes, r.size, node);
  if (first != node && !tn_node_output(node)->is_output && tn_node_output(first)->uses)
    tn_rewriter_replace(rw, tn_node_output(first));
  return NULL;
}
