#include "../system.h"

#include <sys/stat.h>
#include <unistd.h>

bool prepare_terminal(void) { return isatty(STDERR_FILENO); }

bool is_same_file(const char *a, const char *b) {
  struct stat first, second;
  return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

bool is_special_file(const char *path) {
  struct stat info;
  return lstat(path, &info) == 0 && !S_ISREG(info.st_mode);
}

bool replace_file(const char *from, const char *to) { return rename(from, to) == 0; }

const char *file_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}
