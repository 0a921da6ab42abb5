// The manifest makes UTF-8 the process's code page, so the functions for bytes take any path.
#include "../system.h"

#define WIN32_LEAN_AND_MEAN
#include <errno.h>
#include <windows.h>

static UINT earlier_code_page;

static void restore_code_page(void) { SetConsoleOutputCP(earlier_code_page); }

bool prepare_terminal(void) {
  if (!earlier_code_page && (earlier_code_page = GetConsoleOutputCP())) {
    SetConsoleOutputCP(CP_UTF8);
    atexit(restore_code_page);
  }
  HANDLE console = GetStdHandle(STD_ERROR_HANDLE);
  DWORD mode;
  return GetConsoleMode(console, &mode) &&
         SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

// stat gives every file the same number here.
static bool identify(const char *path, BY_HANDLE_FILE_INFORMATION *out_info) {
  HANDLE file = CreateFileA(path, 0, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                            OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
  if (file == INVALID_HANDLE_VALUE) return false;  // NOLINT(performance-no-int-to-ptr)
  bool is_known = GetFileInformationByHandle(file, out_info);
  CloseHandle(file);
  return is_known;
}

bool is_same_file(const char *a, const char *b) {
  BY_HANDLE_FILE_INFORMATION first, second;
  return identify(a, &first) && identify(b, &second) &&
         first.dwVolumeSerialNumber == second.dwVolumeSerialNumber &&
         first.nFileIndexHigh == second.nFileIndexHigh &&
         first.nFileIndexLow == second.nFileIndexLow;
}

bool is_special_file(const char *path) {
  DWORD attributes = GetFileAttributesA(path);
  return _stricmp(path, "NUL") == 0 ||
         (attributes != INVALID_FILE_ATTRIBUTES &&
          attributes & (FILE_ATTRIBUTE_REPARSE_POINT | FILE_ATTRIBUTE_DIRECTORY));
}

bool replace_file(const char *from, const char *to) {
  errno = EACCES;
  return MoveFileExA(from, to, MOVEFILE_REPLACE_EXISTING);
}

const char *file_name(const char *path) {
  for (const char *separator; (separator = strpbrk(path, "/\\"));) path = separator + 1;
  return path;
}
