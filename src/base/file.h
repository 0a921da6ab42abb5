// Whole-file reads and atomic writes. Messages leave the path to the caller's context.
#pragma once

#include "base/memory.h"
#include "base/text.h"

tn_status tn_file_read(const char *path, tn_blob **out_blob);
tn_status tn_file_read_part(const char *path, uint64_t offset, size_t size, tn_blob **out_blob);

// Writes beside `path` and renames, so a failure or a kill leaves the earlier file whole. If
// `durable`, so does a loss of power.
tn_status tn_file_replace(const char *path, tn_span bytes, bool durable);

// Finds `relative` in the folder of `neighbour`, and refuses it unless it stays in that folder.
tn_status tn_file_resolve_beside(const char *neighbour, const char *relative, tn_text *out_path);

// Creates a folder, and its parents, for the user alone.
tn_status tn_folder_create(const char *path);

// The length of a path up to and including its last separator.
int tn_path_folder_length(const char *path);
