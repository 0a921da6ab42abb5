// What becomes of a run's outputs: they are saved, printed, or printed as classes.
#pragma once

#include "array.h"
#include "settings.h"

typedef struct {
  const tn_tensor_info *info;
  const char *path;    // NULL to print it.
  const char *labels;  // To print it as classes.
} request;

typedef struct {
  request *items;
  size_t count;
  int top;
  const char *layout;  // Of the pictures that the results come from, if they do.
} request_list;

// Before the run, so that a wrong name costs no time and writes no file. Free `items`.
request_list list_requests(const arguments *args, const tn_engine *engine, const recipe *r);
// Writes to `path`, or prints if that is NULL. `source` is the picture that it comes from, or NULL.
void deliver(const request_list *list, const request *to, const char *path, const char *source,
             const array *result);
