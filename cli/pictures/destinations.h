// Where each picture's share of an output goes: to a file of its own, if the path has {} in it, or
// else into one array with the others'.
#pragma once

#include "../outputs.h"

typedef struct {
  const request_list *list;
  const request *request;
  size_t pictures;  // That there are in all.
  array stack;      // With room for all, and a first axis that counts those it has.
} destination;

// Fails if two results would go to one file, or one would replace a picture. Has one destination
// for each request.
destination *open_destinations(const request_list *requests, const word_list *pictures);
// `is_sample` says that the result's first axis is the batch's.
void send_result(destination *to, const char *source, const array *result, bool is_sample);
// Writes the arrays, and frees all.
void close_destinations(destination *all, size_t count);
