// Reads JSON: the library's descriptions, and what an engine's metadata holds. The second comes
// from a file, so any text is safe to read, and what is malformed comes out empty.
#pragma once

#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "types.h"

namespace tenon_compat {

class Json {
 public:
  std::string key;          // In an object.
  std::string text;         // A string's value, or a number's digits.
  std::vector<Json> items;  // Of an array or an object.

  static Json parse(const char *source) {
    Json value;
    return value.read(source, 0) ? std::move(value) : Json();
  }

  static Json parse(const tn_buffer *description) {
    return parse(static_cast<const char *>(tn_buffer_data(description)));
  }

  // Empty if there is no such member.
  const Json &operator[](const char *name) const {
    static const Json absent;
    for (const Json &item : items)
      if (item.key == name) return item;
    return absent;
  }

  int64_t number() const { return std::strtoll(text.c_str(), nullptr, 10); }

  // Of an array of numbers. For anything else, the rank is -1.
  tn_shape shape() const {
    tn_shape result = {isArray_ && items.size() <= TN_MAX_RANK ? 0 : -1, {}};
    for (size_t axis = 0; result.rank >= 0 && axis < items.size(); axis++)
      result.dims[result.rank++] = items[axis].number();
    return result;
  }

  static std::string quote(const std::string &plain) {
    std::string quoted = "\"";
    for (const char c : plain) {
      if (c != '"' && c != '\\' && static_cast<unsigned char>(c) >= 0x20) {
        quoted += c;
        continue;
      }
      const char *const digits = "0123456789abcdef";
      quoted += {'\\', 'u', '0', '0', digits[c >> 4], digits[c & 15]};
    }
    return quoted + '"';
  }

 private:
  static void skip(const char *&at, const char *characters) { at += std::strspn(at, characters); }

  static void addUtf8(unsigned long code, std::string &out) {
    static const unsigned leads[] = {0, 0xc0, 0xe0, 0xf0};
    int later = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    out += static_cast<char>(leads[later] | code >> 6 * later);
    while (later--) out += static_cast<char>(0x80 | (code >> 6 * later & 0x3f));
  }

  // Of "\u0041".
  static bool readUnit(const char *&at, unsigned long &out) {
    if (std::strncmp(at, "\\u", 2) != 0) return false;
    for (int i = 2; i < 6; i++)
      if (!at[i] || !std::strchr("0123456789abcdefABCDEF", at[i])) return false;
    out = std::strtoul(std::string(at + 2, 4).c_str(), nullptr, 16);
    at += 6;
    return true;
  }

  static bool readEscape(const char *&at, std::string &out) {
    unsigned long code = 0, low = 0;
    if (readUnit(at, code)) {
      if (code >> 10 == 0xd800 >> 10 && readUnit(at, low))
        code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
      addUtf8(code, out);
      return true;
    }
    const char *const letters = "\"\\/bfnrt", *const meanings = "\"\\/\b\f\n\r\t";
    const char *letter = at[1] ? std::strchr(letters, at[1]) : nullptr;
    if (!letter) return false;
    out += meanings[letter - letters];
    at += 2;
    return true;
  }

  static bool readString(const char *&at, std::string &out) {
    if (*at != '"') return false;
    for (at++; *at != '"';) {
      if (*at && *at != '\\')
        out += *at++;
      else if (!*at || !readEscape(at, out))
        return false;
    }
    at++;
    return true;
  }

  bool read(const char *&at, int depth) {  // NOLINT(misc-no-recursion): the depth is bounded.
    skip(at, " :\n");
    if (*at == '"') return readString(at, text);
    if (*at != '[' && *at != '{') {
      text.assign(at, std::strcspn(at, ",]}"));
      at += text.size();
      return !text.empty();
    }
    isArray_ = *at++ == '[';
    for (skip(at, " \n"); *at != (isArray_ ? ']' : '}'); skip(at, " ,\n")) {
      items.emplace_back();
      if (!isArray_ && !readString(at, items.back().key)) return false;
      if (depth == 16 || !items.back().read(at, depth + 1)) return false;
    }
    at++;
    return true;
  }

  bool isArray_ = false;
};

}  // namespace tenon_compat
