// Turns pictures into batches for one of an engine's inputs.
#pragma once

#include "../settings.h"
#include "pictures.h"

// Which of the input's axes is which. `n` and `c` are -1 if it has none.
typedef struct {
  const char *layout;
  int n, c, h, w;
  int channels;
} picture_axes;

// Refuses an input that the recipe does not fit.
bool find_axes(const recipe *r, const tn_tensor_info *input, picture_axes *out_axes, reason *why);
// The one with this name, or else the one that is not bound.
const tn_tensor_info *find_picture_input(const tn_engine *engine, const char *name,
                                         const bool *is_bound);

typedef struct {
  const recipe *recipe;
  const tn_tensor_info *input;
  picture_axes axes;
  tn_shape shape;        // Of a full batch. Sizes that each picture brings are TN_DYNAMIC.
  int64_t fewest, most;  // Samples in a run. Padding makes up the former.
  array batch;           // Its buffer is NULL while it is empty.
  int64_t count;
} feeder;

feeder feeder_start(const arguments *args, const tn_engine *engine, const json *description,
                    const recipe *r, const tn_tensor_info *input);
// Whether each picture keeps its size, on one axis at least.
bool feeder_follows_pictures(const feeder *f);
// The shape of `count` pictures like this one.
tn_shape feeder_shape(const feeder *f, const picture *p, int64_t count);
// Refuses a picture that cannot have the input's size.
bool feeder_takes(const feeder *f, const picture *p, reason *why);
// Whether it can join those that the batch has.
bool feeder_has_room(const feeder *f, const picture *p);
void feeder_add(feeder *f, const picture *p);
// Runs the batch, and empties it. Gives how many samples that were, with the padding.
tn_status feeder_run(feeder *f, tn_context *context, int64_t *out_samples);
