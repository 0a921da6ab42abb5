#include "runtime/api.h"

#include <string.h>

#include "base/log.h"
#include "graph/tensor.h"

tn_status tn_api_result(tn_status status) {
  if (status) tn_log(TN_LOG_ERROR, "%s", tn_status_message(status));
  return status;
}

tn_status tn_api_read_struct(const void *given, const char *type, size_t first_size, void *out,
                             size_t size) {
  enum { ABSURD = 4096 };
  memset(out, 0, size);
  if (!given) return NULL;
  size_t given_size = *(const size_t *)given;
  if (given_size < first_size || given_size > ABSURD)
    return tn_error(TN_INVALID_ARGUMENT, "struct_size is %zu; set it to sizeof(%s), or use TN_WITH",
                    given_size, type);
  for (size_t i = size; i < given_size; i++)
    if (((const char *)given)[i])
      return tn_error(TN_UNSUPPORTED, "%s sets a field that Tenon %s lacks; update the library",
                      type, TN_VERSION);
  memcpy(out, given, given_size < size ? given_size : size);
  return NULL;
}

tn_status tn_api_check_list(const void *items, size_t count, const char *name) {
  if (items || !count) return NULL;
  return tn_error(TN_INVALID_ARGUMENT, "'%s' is NULL, but its count is %zu", name, count);
}

const char *tn_version(void) { return TN_VERSION; }

tn_status tn_shape_bytes(const tn_shape *shape, tn_type type, size_t *out_bytes) {
  TN_REQUIRE_OUT(out_bytes);
  TN_REQUIRE(shape);
  tn_status status = tn_type_check(type);
  return tn_api_result(status ? status : tn_shape_size(shape, type, out_bytes));
}
