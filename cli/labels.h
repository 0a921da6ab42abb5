// The names of a classifier's classes, which are the lines of one text.
#pragma once

#include "array.h"

// Makes every line's end a line feed, and drops a byte-order mark and the blank lines at the end.
// The result is the caller's to free.
char *read_labels(const char *path);
size_t count_labels(const char *labels);

// The first output that has a score for each label. If there is none, fails or gives NULL.
const tn_tensor_info *find_scores(const tn_engine *engine, const char *labels, bool is_required);
// Prints the best of each row of scores, under `title` or else the row's number.
void print_classes(const char *title, const array *scores, const char *labels, int top);
