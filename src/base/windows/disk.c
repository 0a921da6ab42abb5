#include <direct.h>
#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <string.h>

#include "base/windows/wide.h"

enum { MOST_AT_ONCE = 1 << 30 };

static int fail_with(int code) {
  errno = code;
  return -1;
}

static int fail_with_last_error(void) {
  switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME: return fail_with(ENOENT);
    case ERROR_ACCESS_DENIED:
    case ERROR_SHARING_VIOLATION: return fail_with(EACCES);
    case ERROR_DISK_FULL: return fail_with(ENOSPC);
    default: return fail_with(EIO);
  }
}

static bool is_folder(const char *path) {
  DWORD attributes = GetFileAttributesW(tn_wide_path(path).text);
  return attributes != INVALID_FILE_ATTRIBUTES && attributes & FILE_ATTRIBUTE_DIRECTORY;
}

int tn_disk_open(const char *path) {
  if (is_folder(path)) return fail_with(EISDIR);
  return _wopen(tn_wide_path(path).text, _O_RDONLY | _O_BINARY | _O_NOINHERIT);
}

// A new file takes its permissions from its folder.
int tn_disk_create(const char *path, const struct stat *like) {
  (void)like;
  return _wopen(tn_wide_path(path).text, _O_WRONLY | _O_CREAT | _O_EXCL | _O_BINARY | _O_NOINHERIT,
                _S_IREAD | _S_IWRITE);
}

int64_t tn_disk_read(int file, void *to, size_t bytes, uint64_t offset) {
  OVERLAPPED at = {.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
  HANDLE handle = (HANDLE)_get_osfhandle(file);  // NOLINT(performance-no-int-to-ptr)
  DWORD got;
  if (ReadFile(handle, to, (DWORD)tn_min((int64_t)bytes, MOST_AT_ONCE), &got, &at)) return got;
  return GetLastError() == ERROR_HANDLE_EOF ? 0 : fail_with_last_error();
}

int64_t tn_disk_write(int file, const void *from, size_t bytes) {
  return _write(file, from, (unsigned)tn_min((int64_t)bytes, MOST_AT_ONCE));
}

int tn_disk_sync(int file) { return _commit(file); }

int tn_disk_stat(const char *path, struct stat *out_info) {
  struct _stat64 info;
  if (_wstat64(tn_wide_path(path).text, &info) != 0) return -1;
  *out_info = (struct stat){.st_mode = info.st_mode, .st_size = info.st_size};
  return 0;
}

// The system gives \\?\C:\folder or \\?\UNC\server\share.
static void make_plain(char *path) {
  for (char *at = path; (at = strchr(at, '\\'));) *at = '/';
  bool is_remote = strncmp(path, "//?/UNC/", 8) == 0;
  size_t prefix = is_remote ? 6 : strncmp(path, "//?/", 4) == 0 ? 4 : 0;
  memmove(path, path + prefix, strlen(path + prefix) + 1);
  if (is_remote) path[0] = '/';
}

int tn_disk_resolve(const char *path, char out_path[TN_PATH_BYTES]) {
  HANDLE file = CreateFileW(tn_wide_path(path).text, 0,
                            FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                            OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
  if (file == INVALID_HANDLE_VALUE) return fail_with_last_error();  // NOLINT(performance-*)
  tn_wide real;
  DWORD length = GetFinalPathNameByHandleW(file, real.text, TN_PATH_BYTES, 0);
  CloseHandle(file);
  if (!length || length >= TN_PATH_BYTES || !tn_narrow(real.text, out_path))
    return fail_with(length ? ENAMETOOLONG : EIO);
  make_plain(out_path);
  return 0;
}

int tn_disk_rename(const char *from, const char *to) {
  DWORD flags = MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH;
  if (MoveFileExW(tn_wide_path(from).text, tn_wide_path(to).text, flags)) return 0;
  return fail_with_last_error();
}

void tn_disk_remove(const char *path) { DeleteFileW(tn_wide_path(path).text); }

// Making a drive's root fails for another reason than that it exists.
int tn_disk_create_folder(const char *path) {
  return is_folder(path) ? fail_with(EEXIST) : _wmkdir(tn_wide_path(path).text);
}

uint64_t tn_disk_size_limit(void) { return UINT64_MAX; }
