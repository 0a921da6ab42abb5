// The inputs of a run, from --input's files.
#pragma once

#include "npy.h"

// A NAME=FILE, where either may hold '='.
typedef struct {
  char *name;  // NULL if it was left out.
  const char *path;
} pairing;

// `equals` is NULL for a word that has no name.
pairing split_at(const char *word, const char *equals);

typedef struct {
  size_t count;
  pairing *files;
  array *arrays;
  // Pictures and folders of them, which all go to one input.
  word_list pictures;
  char *pictures_name;
} given_inputs;

// Without --shape or pictures, also has a model tuned for the very shapes that it is about to get.
given_inputs read_inputs(arguments *args);
void clear_inputs(given_inputs *given);
// Says, for each of the engine's inputs, whether it was given. Free the result.
bool *bind_inputs(const tn_engine *engine, tn_context *context, const given_inputs *given);
