// Interrupts a save at each of its system calls, and fills the disk under it.
#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stress.h"

// ---- A disk that fails ----

static struct {
  enum { SOUND, FULL, FATAL } state;
  int calls_left;
} disk;

DIVERT(write);
DIVERT(fsync);
DIVERT(close);
DIVERT(rename);

static bool fails_now(void) {
  if (disk.state == SOUND || disk.calls_left--) return false;
  if (disk.state == FATAL) raise(SIGKILL);
  errno = ENOSPC;
  return true;
}

// In short pieces, so that a save can also end in the middle of the file.
ssize_t diverted_write(int file, const void *data, size_t bytes) {
  if (disk.state != SOUND && bytes > 64) bytes /= 2;
  return fails_now() ? -1 : real_write(file, data, bytes);
}

int diverted_fsync(int file) { return fails_now() ? -1 : real_fsync(file); }
int diverted_close(int file) { return real_close(file) != 0 || fails_now() ? -1 : 0; }
int diverted_rename(const char *from, const char *to) {
  return fails_now() ? -1 : real_rename(from, to);
}

// ---- The tests. Each saves "staged" over "plain", in the empty folder "saves". ----

static const char *target(void) { return test_path("saves/model.engine"); }

static tn_engine *save_the_earlier_one(void) {
  tn_engine *earlier = test_engine("plain"), *later = test_engine("staged");
  OK(tn_engine_save(earlier, target()));
  return later;
}

static void expect_on_disk(const char *model) {
  tn_buffer *want;
  OK(tn_engine_save_to_memory(test_engine(model), &want));
  expect_file_to_hold(target(), want);
  tn_buffer_destroy(want);
}

static void expect_no_other_file(void) {
  DIR *folder = opendir(test_path("saves"));
  EXPECT(folder);
  int entries = 0;
  while (readdir(folder)) entries++;
  EXPECT(entries == 3);  // With "." and "..".
  closedir(folder);
}

// Two writes at the least, then fsync, close and rename.
enum { FEWEST_CALLS = 5 };

TEST(full_disk) {
  tn_engine *later = save_the_earlier_one();
  int calls = 0;
  for (;; calls++) {
    disk.state = FULL;
    disk.calls_left = calls;
    tn_status status = tn_engine_save(later, target());
    disk.state = SOUND;
    expect_no_other_file();
    if (disk.calls_left >= 0 && !status) break;
    REFUSED_AS(TN_FILE_ERROR, status, "cannot save", "model.engine", "No space left");
    expect_on_disk("plain");
  }
  EXPECT(calls >= FEWEST_CALLS);
  expect_on_disk("staged");
}

// Writing past the limit raises SIGXFSZ, which by default ends the process.
TEST(size_limit) {
  tn_engine *later = save_the_earlier_one();
  struct rlimit usual;
  EXPECT(signal(SIGXFSZ, SIG_DFL) != SIG_ERR && getrlimit(RLIMIT_FSIZE, &usual) == 0);
  EXPECT(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max}) == 0);
  tn_status status = tn_engine_save(later, target());
  EXPECT(setrlimit(RLIMIT_FSIZE, &usual) == 0);
  REFUSED_AS(TN_FILE_ERROR, status, "cannot save", "at most 100", "ulimit -f");
  expect_on_disk("plain");
  expect_no_other_file();
  OK(tn_engine_save(later, target()));
  expect_on_disk("staged");
}

static bool survives(const tn_engine *engine, int calls) {
  int end;
  pid_t child = fork();
  EXPECT(child >= 0);
  if (!child) {
    disk.state = FATAL;
    disk.calls_left = calls;
    OK(tn_engine_save(engine, target()));
    _Exit(0);
  }
  EXPECT(waitpid(child, &end, 0) == child);
  EXPECT(WIFEXITED(end) ? WEXITSTATUS(end) == 0 : WTERMSIG(end) == SIGKILL);
  return WIFEXITED(end);
}

TEST(kills) {
  tn_engine *later = save_the_earlier_one();
  int calls = 0;
  for (; !survives(later, calls); calls++) expect_on_disk("plain");
  EXPECT(calls >= FEWEST_CALLS);
  expect_on_disk("staged");
}
