#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.h"
#include "base/thread.h"

static tn_status system_error(const char *action) {
  return tn_error(TN_FILE_ERROR, "cannot %s: %s", action, strerror(errno));
}

static tn_status check_regular(const struct stat *info) {
  if (S_ISREG(info->st_mode)) return NULL;
  return tn_error(TN_FILE_ERROR, "it is a %s, not a file",
                  S_ISDIR(info->st_mode) ? "folder" : "pipe or a device");
}

enum { PIECE_BYTES = 4 << 20, MOST_READERS = 8, ENDED_EARLY = -1 };

typedef struct {
  int file;
  uint64_t offset;
  tn_blob *blob;
  atomic_int problem;  // An errno, or ENDED_EARLY.
} reading;

static void read_piece(void *context, int64_t index) {
  reading *r = context;
  int64_t done = index * PIECE_BYTES, end = tn_min(done + PIECE_BYTES, (int64_t)r->blob->size);
  while (done < end && !atomic_load(&r->problem)) {
    ssize_t got =
        pread(r->file, r->blob->data + done, (size_t)(end - done), (off_t)r->offset + done);
    if (got > 0)
      done += got;
    else if (got == 0 || errno != EINTR)
      atomic_store(&r->problem, got ? errno : ENDED_EARLY);
  }
}

// One thread copies from the system's cache, into fresh pages, at a fraction of the memory's speed.
static tn_status read_exactly(int file, uint64_t offset, tn_blob *blob) {
  reading r = {file, offset, blob};
  int64_t pieces = tn_ceil_div((int64_t)blob->size, PIECE_BYTES);
  int64_t readers = tn_min(pieces / 2, MOST_READERS);
  tn_pool *pool = NULL;
  if (readers > 1) TN_TRY(tn_pool_create((int)tn_min(readers, tn_system_cpus()), &pool));
  tn_pool_run(pool, pieces, read_piece, &r);
  tn_pool_destroy(pool);
  int problem = atomic_load(&r.problem);
  if (!problem) return NULL;
  if (problem == ENDED_EARLY)
    return tn_error(TN_FILE_ERROR, "the file shrank while it was being read");
  errno = problem;
  return system_error("read the file");
}

static tn_status read_open_file(int file, uint64_t offset, const size_t *size, tn_blob **out_blob) {
  struct stat info;
  if (fstat(file, &info) != 0) return system_error("read the file");
  TN_TRY(check_regular(&info));
  uint64_t length = (uint64_t)info.st_size;
  if (size && (offset > length || *size > length - offset))
    return tn_error(TN_INVALID_FORMAT,
                    "%zu bytes are needed at offset %" PRIu64 ", but the file has %" PRIu64, *size,
                    offset, length);
  TN_TRY(tn_blob_create(size ? *size : length, out_blob));
  return read_exactly(file, offset, *out_blob);
}

// Reads the whole file if `size` is NULL.
static tn_status read_file(const char *path, uint64_t offset, const size_t *size,
                           tn_blob **out_blob) {
  *out_blob = NULL;
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return system_error("open the file");
  tn_status status = read_open_file(file, offset, size, out_blob);
  close(file);
  if (status) {
    tn_blob_release(*out_blob);
    *out_blob = NULL;
  }
  return status;
}

tn_status tn_file_read(const char *path, tn_blob **out_blob) {
  return read_file(path, 0, NULL, out_blob);
}

tn_status tn_file_read_part(const char *path, uint64_t offset, size_t size, tn_blob **out_blob) {
  return read_file(path, offset, &size, out_blob);
}

static tn_status write_all(int file, tn_span bytes) {
  for (size_t done = 0; done < bytes.size;) {
    ssize_t put = write(file, bytes.data + done, bytes.size - done);
    if (put < 0 && errno != EINTR)
      return tn_error(TN_FILE_ERROR, "only %zu of %zu bytes could be written: %s", done, bytes.size,
                      strerror(errno));
    if (put > 0) done += (size_t)put;
  }
  return NULL;
}

// The length of a path up to and including its last slash.
static int folder_length(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? (int)(slash - path) + 1 : 0;
}

static int create_temporary(const char *beside, char path[PATH_MAX]) {
  static atomic_uint serial;
  int file;
  do {
    int length = snprintf(path, PATH_MAX, "%.*s.tenon-%ld-%u.tmp", folder_length(beside), beside,
                          (long)getpid(), atomic_fetch_add(&serial, 1));
    errno = ENAMETOOLONG;
    file = length < PATH_MAX ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
  } while (file < 0 && errno == EEXIST);
  return file;
}

// Writing past the limit would not just fail: by default, its signal ends the process.
static tn_status check_size_limit(size_t bytes) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur) return NULL;
  return tn_error(TN_FILE_ERROR,
                  "the file needs %zu bytes, but this process may write files of at most %" PRIu64
                  "; raise 'ulimit -f'",
                  bytes, (uint64_t)limit.rlim_cur);
}

tn_status tn_file_replace(const char *path, tn_span bytes, bool durable) {
  // Renaming would replace a link instead of its target, and would replace a device too.
  char target[PATH_MAX], temporary[PATH_MAX];
  struct stat earlier;
  bool exists = stat(path, &earlier) == 0;
  if (exists) TN_TRY(check_regular(&earlier));
  if (exists && realpath(path, target)) path = target;
  TN_TRY(check_size_limit(bytes.size));

  int file = create_temporary(path, temporary);
  if (file < 0) return system_error("create a file in that folder");
  if (exists) fchmod(file, earlier.st_mode & 0777);
  tn_status status = write_all(file, bytes);
  if (!status && durable && fsync(file) != 0) status = system_error("write the file to the disk");
  if (close(file) != 0 && !status) status = system_error("write the file");
  if (!status && rename(temporary, path) != 0) status = system_error("replace the file");
  if (status) unlink(temporary);
  return status;
}

// Whether `path` is in the folder that holds `file`. Both are free of links.
static bool is_beside(const char *path, const char *file) {
  return strncmp(path, file, (size_t)folder_length(file)) == 0;
}

tn_status tn_file_resolve_beside(const char *neighbour, const char *relative, tn_text *out_path) {
  tn_text_add(out_path, "%.*s./", folder_length(neighbour), neighbour);
  TN_TRY(tn_text_status(out_path));
  char folder[PATH_MAX + 1], real_neighbour[PATH_MAX], real[PATH_MAX];
  if (!realpath(out_path->data, folder) || !realpath(neighbour, real_neighbour))
    return system_error("find the model's folder");
  if (strcmp(folder, "/") != 0) memcpy(folder + strlen(folder), "/", 2);

  out_path->size -= 2;
  tn_text_add(out_path, "%s", relative);
  TN_TRY(tn_text_status(out_path));
  if (relative[0] != '/' && !realpath(out_path->data, real))
    return tn_error(TN_FILE_ERROR, "cannot open '%s': %s", out_path->data, strerror(errno));
  // Model hubs keep a model and its weights as two links into one other folder.
  if (relative[0] == '/' || !(is_beside(real, folder) || is_beside(real, real_neighbour)))
    return tn_error(TN_INVALID_FORMAT,
                    "'%s' is outside the model's folder; move it beside the model", relative);
  return NULL;
}

tn_status tn_folder_create(const char *path) {
  char part[PATH_MAX];
  for (size_t end = 1, length = strlen(path); end <= length && end < sizeof part; end++) {
    if (path[end] != '/' && path[end] != '\0') continue;
    memcpy(part, path, end);
    part[end] = '\0';
    if (mkdir(part, 0700) != 0 && errno != EEXIST) return system_error("create the folder");
  }
  return NULL;
}
