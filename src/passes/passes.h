// The passes, in the order in which a model meets them.
#pragma once

#include "base/thread.h"
#include "graph/rewrite.h"

// Infers shapes, expands composite operators, folds constants, and folds per-channel scales and
// shifts (batch norms among them) into convolutions. The result is still an ONNX graph.
tn_status tn_graph_simplify(tn_graph *graph, tn_pool *pool);

// Makes a simplified graph take any batch: the first axis of the first input, and of the others
// that have its size there. Refuses unless every sample then gets what the fixed graph gives it.
tn_status tn_graph_free_batch(tn_graph *graph, tn_pool *pool);

// Only infers shapes, which gives a copied or loaded graph what simplifying left in the original.
tn_status tn_graph_infer(tn_graph *graph);

// As simplifying, but expands every operator that can be. The result is no longer an ONNX graph:
// its nodes are of several opsets, and some are Tenon's own.
tn_status tn_graph_lower(tn_graph *graph, tn_pool *pool);

// The merged layers for which a back end has tactics.
typedef enum {
  TN_MERGES_NONE = 0,
  TN_MERGES_SIMPLE,  // Norms along one axis, and what needs no operator of its own.
  TN_MERGES_ALL,
} tn_merges;

// What decides whether a back end's tactic would fit a merged layer.
typedef struct {
  tn_merges merges;
  tn_type float32_as;     // How float32 is stored between layers.
  bool has_tensor_cores;  // For float16.
  bool has_tf32;          // And may use it.
  int shared_bytes;       // The most on-chip memory that one block of threads may have.
} tn_abilities;

// Puts one internal operator in the place of several layers, so that what lies between them need
// not go through memory. It comes before fusing, and is for a back end that has their tactics.
tn_status tn_graph_merge_layers(tn_graph *graph, tn_abilities abilities);

// Turns elementwise nodes into programs, joins those, and attaches them to the nodes before them.
// Every fusion holds for all input shapes. Nothing is attached to a node that `may_be_free`, since
// it would then have to be a step.
tn_status tn_graph_fuse(tn_graph *graph, bool (*may_be_free)(const tn_node *node));

// For simplify.c: the rule that replaces an If by one of its branches.
tn_status tn_branch_rule(tn_rewriter *rw, tn_node *node);
// For simplify.c: the rule that lowers a ConvTranspose to a Conv and a shuffle of its pixels.
tn_status tn_conv_transpose_rule(tn_rewriter *rw, tn_node *node);
// For simplify.c: the rules that bypass a slice, a pad or a pool that changes nothing, and that
// make a Pad of zeros the padding of the Conv after it.
tn_status tn_idle_rule(tn_rewriter *rw, tn_node *node);
tn_status tn_padding_rule(tn_rewriter *rw, tn_node *node);
