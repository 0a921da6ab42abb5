// What the command needs of the operating system. posix/ and windows/ each define all of it.
#pragma once

#include "cli.h"

// Whether standard error is a terminal, which then takes UTF-8 and escape sequences.
bool prepare_terminal(void);

// False unless both exist.
bool is_same_file(const char *a, const char *b);
// A pipe, a device or a link, which renaming would replace.
bool is_special_file(const char *path);
// As rename, also where `to` exists.
bool replace_file(const char *from, const char *to);
// What follows the last separator.
const char *file_name(const char *path);
