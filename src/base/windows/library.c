#include "base/library.h"

#include <string.h>

#include "base/windows/wide.h"

static tn_status refuse(const char *name, DWORD code) {
  const char *reason = code == ERROR_MOD_NOT_FOUND ? "it, or a library that it needs, was not found"
                       : code == ERROR_BAD_EXE_FORMAT ? "it is not a library for this system"
                                                      : "it cannot be loaded";
  return tn_error(TN_UNAVAILABLE, "%s: %s (error %lu)", name, reason, code);
}

tn_status tn_library_open(const char *name, void **out_library) {
  // Or else a damaged file would be reported in a window.
  DWORD earlier_mode;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &earlier_mode);
  *out_library = LoadLibraryW(tn_wide_path(name).text);
  DWORD code = GetLastError();
  SetThreadErrorMode(earlier_mode, NULL);
  return *out_library ? NULL : refuse(name, code);
}

tn_phrase tn_library_path(void *library) {
  tn_wide wide;
  char text[TN_PATH_BYTES];
  bool is_known =
      GetModuleFileNameW(library, wide.text, TN_PATH_BYTES) && tn_narrow(wide.text, text);
  tn_phrase path = {""};
  tn_phrase_add(&path, "%s", is_known ? text : "the library");
  return path;
}

void *tn_library_find(void *library, const char *name) {
  FARPROC function = GetProcAddress(library, name);
  void *address;
  memcpy(&address, &function, sizeof address);
  return address;
}
