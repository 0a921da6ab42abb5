// A plugin's node is a stage of its own. So it has dense tensors of the graph's types, and any
// number of them, and its launches are ordered with their neighbours by the stream alone.
#pragma once

#include "ops/plugin/invocation.h"
#include "plan/depot.h"

// What all the contexts of an engine share.
typedef struct {
  const tn_node *node;
  tn_depot *depot;
  bool is_on_gpu;  // Otherwise its CPU function runs, also in a GPU's engine.
  uint64_t key;    // Of its CUDA source, if that is what runs.
  void *kernel, *cache;
  bool has_cache;
  void *weights[TN_PLUGIN_TENSORS];  // On the GPU: its constant inputs.
} tn_plugin_stage;

// Touches no device. Destroy the result even on failure.
tn_status tn_plugin_stage_create(tn_depot *depot, const tn_node *node, tn_plugin_stage **out_stage);
void tn_plugin_stage_destroy(tn_plugin_stage *stage);
// "CUDA source"
const char *tn_plugin_stage_method(const tn_plugin_stage *stage);

// Adds its kernel, if it has one.
tn_status tn_plugin_stage_compile(const tn_plugin_stage *stage, tn_tuning *tuning);
// Once the depot has its tuning: brings the kernel and the weights to the device, and makes the
// plugin's cache. This and the rest need the back end entered.
tn_status tn_plugin_stage_start(tn_plugin_stage *stage);

// For an invocation that has its shapes, and all its memory where the stage runs.
tn_status tn_plugin_stage_launch(const tn_plugin_stage *stage, tn_invocation *invocation,
                                 void *stream);

// In plugin_trial.c. Runs copies of the tensors between guards, and refuses a plugin that writes
// outside its outputs or not all of them. Inputs are on the host, or made up where `data` is NULL.
// If `compares`, a GPU's results must also match those of the CPU function.
tn_status tn_plugin_stage_try(const tn_plugin_stage *stage, const tn_invocation *invocation,
                              bool compares);
