// The calls on files that differ between systems, for file.c. posix/ and windows/ each define all
// of them. Paths are UTF-8. As in POSIX, a failure is -1, with the reason in errno.
#pragma once

#include <sys/stat.h>

#include "base/common.h"

enum { TN_PATH_BYTES = 4096 };

// These two give a descriptor. Opening does not wait for a pipe's writer.
int tn_disk_open(const char *path);
// Fails if the file exists. It gets the permissions of `like`, unless that is NULL.
int tn_disk_create(const char *path, const struct stat *like);

// These two may move fewer bytes than they are asked to. Threads may read a file at once.
int64_t tn_disk_read(int file, void *to, size_t bytes, uint64_t offset);
int64_t tn_disk_write(int file, const void *from, size_t bytes);
int tn_disk_sync(int file);

int tn_disk_stat(const char *path, struct stat *out_info);
// An absolute path without links, and with forward slashes.
int tn_disk_resolve(const char *path, char out_path[TN_PATH_BYTES]);
// Replaces `to` in one step.
int tn_disk_rename(const char *from, const char *to);
void tn_disk_remove(const char *path);
// For the user alone.
int tn_disk_create_folder(const char *path);

// The largest file that the process may write.
uint64_t tn_disk_size_limit(void);
