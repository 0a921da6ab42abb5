// Windows takes text as UTF-16, and its functions for bytes use a code page that may lack the
// user's letters.
#pragma once

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include "base/disk.h"

// Zero is empty. Text that is too long or malformed becomes empty too, which names no file.
typedef struct {
  wchar_t text[TN_PATH_BYTES];
} tn_wide;

// With backslashes, which the loader of libraries insists on.
static inline tn_wide tn_wide_path(const char *path) {
  tn_wide wide;
  if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide.text, TN_PATH_BYTES))
    wide.text[0] = 0;
  for (wchar_t *at = wide.text; *at; at++)
    if (*at == L'/') *at = L'\\';
  return wide;
}

// False, and empty, if it does not fit.
static inline bool tn_narrow(const wchar_t *wide, char out_text[TN_PATH_BYTES]) {
  bool fits = WideCharToMultiByte(CP_UTF8, 0, wide, -1, out_text, TN_PATH_BYTES, NULL, NULL);
  if (!fits) out_text[0] = '\0';
  return fits;
}
