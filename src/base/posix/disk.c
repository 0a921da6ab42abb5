#include "base/disk.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static_assert(TN_PATH_BYTES >= PATH_MAX, "realpath needs that much room");

int tn_disk_open(const char *path) { return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); }

int tn_disk_create(const char *path, const struct stat *like) {
  int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file >= 0 && like) fchmod(file, like->st_mode & 0777);
  return file;
}

int64_t tn_disk_read(int file, void *to, size_t bytes, uint64_t offset) {
  return pread(file, to, bytes, (off_t)offset);
}

int64_t tn_disk_write(int file, const void *from, size_t bytes) { return write(file, from, bytes); }

int tn_disk_sync(int file) { return fsync(file); }

int tn_disk_stat(const char *path, struct stat *out_info) { return stat(path, out_info); }

int tn_disk_resolve(const char *path, char out_path[TN_PATH_BYTES]) {
  return realpath(path, out_path) ? 0 : -1;
}

int tn_disk_rename(const char *from, const char *to) { return rename(from, to); }

void tn_disk_remove(const char *path) { unlink(path); }

int tn_disk_create_folder(const char *path) { return mkdir(path, 0700); }

uint64_t tn_disk_size_limit(void) {
  struct rlimit limit;
  return getrlimit(RLIMIT_FSIZE, &limit) ? UINT64_MAX : limit.rlim_cur;
}
