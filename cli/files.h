// The user's files: finding them, and reading and writing them whole.
#pragma once

#include "system.h"

bool is_folder(const char *path);
// Gives 0 for what is no regular file, since looking into a pipe would use up its start.
size_t peek_file(const char *path, void *to, size_t most);
// Whatever the case of its letters. `extension` has its dot.
bool has_extension(const char *path, const char *extension);

// A NUL follows the bytes, which are the caller's to free.
bool read_file(const char *path, char **out_bytes, size_t *out_size, reason *why);

// Fails if the two paths are one file.
void refuse_to_overwrite(const char *target, const char *source);

// The one file that is being written. It replaces an earlier one only once it is whole.
typedef struct {
  FILE *file;
  const char *path;
  char *temporary;  // NULL if it is written in place.
} draft;

// Both fail if the file cannot be written, and do nothing if `path` is NULL.
draft draft_start(const char *path);
void draft_finish(draft *d);
