// The settings for pictures and classes. Flags give them as text, and an engine keeps that text in
// its metadata.
#pragma once

#include "json.h"

enum { MOST_CHANNELS = 4 };

typedef enum { STRETCH, CROP, PAD, KEEP_SIZE } fitting;

// One for all channels, or one for each.
typedef struct {
  int count;
  float values[MOST_CHANNELS];
} channel_values;

// Zero is the default.
typedef struct {
  fitting fitting;
  double amount;  // Of CROP, the share of the shorter side that is kept; of PAD, the border's grey.
  const char *layout;
  bool is_bgr;
  double pixel_range;
  channel_values mean, std;
  const char *labels;  // A line each.
} recipe;

// Gives NULL, or else says what the text should have been. `text` must outlive the recipe.
const char *parse_setting(setting which, const char *text, recipe *r);
// Adds those that flags gave to the metadata to build with.
void keep_settings(arguments *args);
// From the flags, or else from the engine's description.
recipe read_recipe(const arguments *args, const json *description);

// In the metadata.
extern const char *const setting_keys[SETTINGS];
