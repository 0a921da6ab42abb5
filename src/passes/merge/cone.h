// Nodes of one kind that only a root needs, found by working back from it.
#pragma once

#include "passes/merge/rules.h"

enum { TN_MOST_IN_CONE = 64 };

// The root is first, and each node comes after all its readers.
typedef struct {
  const tn_node *nodes[TN_MOST_IN_CONE];
  int count;
} tn_cone;

// `belongs` is asked of each candidate.
void tn_cone_grow(tn_cone *cone, const tn_node *root,
                  bool (*belongs)(const tn_node *root, const tn_node *node));
// Where a node is in `nodes`, or -1.
int tn_cone_find(const tn_cone *cone, const tn_node *node);
