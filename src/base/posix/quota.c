#include "base/posix/quota.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/common.h"

// Gives "" for a file that cannot be read.
static void read_text(const char *folder, const char *name, char *text, size_t capacity) {
  char path[PATH_MAX];
  bool fits = snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path;
  int file = fits ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  ssize_t length = file < 0 ? 0 : read(file, text, capacity - 1);
  text[tn_max(length, 0)] = '\0';
  if (file >= 0) close(file);
}

// Version 2 has both numbers in one file, and "max" for no quota. Version 1 has -1 for that.
static int64_t quota_of_group(const char *folder, bool is_unified) {
  char text[64], *rest;
  read_text(folder, is_unified ? "cpu.max" : "cpu.cfs_quota_us", text, sizeof text);
  int64_t quota = strtoll(text, &rest, 10);
  if (quota <= 0) return INT_MAX;
  if (!is_unified) read_text(folder, "cpu.cfs_period_us", rest = text, sizeof text);
  int64_t period = strtoll(rest, NULL, 10);
  return period > 0 ? tn_ceil_div(quota, period) : INT_MAX;
}

// A container may see its own group as the root, and then the folders below that do not exist.
static int64_t quota_of_ancestry(const char *root, const char *group, bool is_unified) {
  char folder[PATH_MAX];
  snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s", root, is_unified ? "" : "/cpu");
  size_t top = strlen(folder);
  snprintf(folder + top, sizeof folder - top, "%s", group);
  int64_t least = INT_MAX;
  for (;;) {
    least = tn_min(least, quota_of_group(folder, is_unified));
    char *last = strrchr(folder + top, '/');
    if (!last) return least;
    *last = '\0';
  }
}

// Each line is "number:controller,controller:/group". Version 2 names no controllers.
int tn_cpu_quota(const char *root) {
  char text[4096], *lines;
  read_text(root, "proc/self/cgroup", text, sizeof text);
  int64_t least = INT_MAX;
  for (char *line = strtok_r(text, "\n", &lines); line; line = strtok_r(NULL, "\n", &lines)) {
    char *controllers = strchr(line, ':'),
         *group = controllers ? strchr(controllers + 1, ':') : NULL;
    if (!group) continue;
    bool is_unified = group == controllers + 1;
    *controllers = *group++ = ',';
    const char *cpu = strstr(controllers, ",cpu,");
    if (is_unified || (cpu && cpu < group))
      least = tn_min(least, quota_of_ancestry(root, group, is_unified));
  }
  return (int)least;
}
