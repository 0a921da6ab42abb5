#include "passes/merge/cone.h"

int tn_cone_find(const tn_cone *cone, const tn_node *node) {
  for (int i = 0; i < cone->count; i++)
    if (cone->nodes[i] == node) return i;
  return -1;
}

static bool is_read_only_inside(const tn_cone *cone, const tn_value *value) {
  TN_EACH_USE(use, value) {
    if (tn_cone_find(cone, use->node) < 0) return false;
  }
  return !value->is_output;
}

void tn_cone_grow(tn_cone *cone, const tn_node *root,
                  bool (*belongs)(const tn_node *root, const tn_node *node)) {
  *cone = (tn_cone){{root}, 1};
  for (int n = 0; n < cone->count; n++) {
    for (int i = 0; i < cone->nodes[n]->input_count && cone->count < TN_MOST_IN_CONE; i++) {
      const tn_value *input = tn_node_input(cone->nodes[n], i);
      const tn_node *node = input ? input->producer : NULL;
      if (node && !node->keeps && tn_cone_find(cone, node) < 0 && belongs(root, node) &&
          is_read_only_inside(cone, input))
        cone->nodes[cone->count++] = node;
    }
  }
}
