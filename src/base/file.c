#include "base/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/disk.h"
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
    int64_t got = tn_disk_read(r->file, r->blob->data + done, (size_t)(end - done),
                               r->offset + (uint64_t)done);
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
  int file = tn_disk_open(path);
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
    int64_t put = tn_disk_write(file, bytes.data + done, bytes.size - done);
    if (put < 0 && errno != EINTR)
      return tn_error(TN_FILE_ERROR, "only %zu of %zu bytes could be written: %s", done, bytes.size,
                      strerror(errno));
    if (put > 0) done += (size_t)put;
  }
  return NULL;
}

static bool is_separator(char c) {
#ifdef _WIN32
  if (c == '\\') return true;
#endif
  return c == '/';
}

int tn_path_folder_length(const char *path) {
  int length = (int)strlen(path);
  while (length && !is_separator(path[length - 1])) length--;
  return length;
}

static int create_temporary(const char *beside, const struct stat *like, char path[TN_PATH_BYTES]) {
  static atomic_uint serial;
  int file;
  do {
    int length =
        snprintf(path, TN_PATH_BYTES, "%.*s.tenon-%ld-%u.tmp", tn_path_folder_length(beside),
                 beside, (long)getpid(), atomic_fetch_add(&serial, 1));
    errno = ENAMETOOLONG;
    file = length < TN_PATH_BYTES ? tn_disk_create(path, like) : -1;
  } while (file < 0 && errno == EEXIST);
  return file;
}

// Writing past the limit would not just fail: by default, its signal ends the process.
static tn_status check_size_limit(size_t bytes) {
  uint64_t limit = tn_disk_size_limit();
  if (bytes <= limit) return NULL;
  return tn_error(TN_FILE_ERROR,
                  "the file needs %zu bytes, but this process may write files of at most %" PRIu64
                  "; raise 'ulimit -f'",
                  bytes, limit);
}

tn_status tn_file_replace(const char *path, tn_span bytes, bool durable) {
  // Renaming would replace a link instead of its target, and would replace a device too.
  char target[TN_PATH_BYTES], temporary[TN_PATH_BYTES];
  struct stat earlier;
  bool exists = tn_disk_stat(path, &earlier) == 0;
  if (exists) TN_TRY(check_regular(&earlier));
  if (exists && tn_disk_resolve(path, target) == 0) path = target;
  TN_TRY(check_size_limit(bytes.size));

  int file = create_temporary(path, exists ? &earlier : NULL, temporary);
  if (file < 0) return system_error("create a file in that folder");
  tn_status status = write_all(file, bytes);
  if (!status && durable && tn_disk_sync(file) != 0)
    status = system_error("write the file to the disk");
  if (close(file) != 0 && !status) status = system_error("write the file");
  if (!status && tn_disk_rename(temporary, path) != 0) status = system_error("replace the file");
  if (status) tn_disk_remove(temporary);
  return status;
}

// Whether `path` is in the folder that holds `file`. Both are free of links.
static bool is_beside(const char *path, const char *file) {
  return strncmp(path, file, (size_t)tn_path_folder_length(file)) == 0;
}

tn_status tn_file_resolve_beside(const char *neighbour, const char *relative, tn_text *out_path) {
  tn_text_add(out_path, "%.*s./", tn_path_folder_length(neighbour), neighbour);
  TN_TRY(tn_text_status(out_path));
  char folder[TN_PATH_BYTES + 1], real_neighbour[TN_PATH_BYTES], real[TN_PATH_BYTES];
  if (tn_disk_resolve(out_path->data, folder) != 0 ||
      tn_disk_resolve(neighbour, real_neighbour) != 0)
    return system_error("find the model's folder");
  if (folder[tn_path_folder_length(folder)]) memcpy(folder + strlen(folder), "/", 2);

  out_path->size -= 2;
  tn_text_add(out_path, "%s", relative);
  TN_TRY(tn_text_status(out_path));
  if (!is_separator(*relative) && tn_disk_resolve(out_path->data, real) != 0)
    return tn_error(TN_FILE_ERROR, "cannot open '%s': %s", out_path->data, strerror(errno));
  // Model hubs keep a model and its weights as two links into one other folder.
  if (is_separator(*relative) || !(is_beside(real, folder) || is_beside(real, real_neighbour)))
    return tn_error(TN_INVALID_FORMAT,
                    "'%s' is outside the model's folder; move it beside the model", relative);
  return NULL;
}

tn_status tn_folder_create(const char *path) {
  char part[TN_PATH_BYTES];
  for (size_t end = 1, length = strlen(path); end <= length && end < sizeof part; end++) {
    if (!is_separator(path[end]) && path[end] != '\0') continue;
    memcpy(part, path, end);
    part[end] = '\0';
    if (tn_disk_create_folder(part) != 0 && errno != EEXIST)
      return system_error("create the folder");
  }
  return NULL;
}
