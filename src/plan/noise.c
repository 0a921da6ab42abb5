#include "plan/noise.h"

void tn_fill_randomly(char *data, size_t bytes, tn_type type, uint64_t seed, bool is_index) {
  enum { PERIOD = 65521 };  // A prime, so that rows do not repeat.
  size_t size = tn_type_size(type), fresh = (size_t)tn_min((int64_t)bytes, PERIOD * (int64_t)size);
  for (size_t i = 0; i < fresh / size; i++) {
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    double uniform = (double)(seed >> 40) / (1 << 24);
    double integer = is_index ? -(double)(seed >> 63) : 1 + 100 * uniform;
    tn_put_real(type, data, (int64_t)i, tn_is_real(type) ? 2 * uniform - 1 : integer);
  }
  for (size_t done = fresh; done < bytes; done += fresh)
    memcpy(data + done, data, (size_t)tn_min((int64_t)fresh, (int64_t)(bytes - done)));
}
