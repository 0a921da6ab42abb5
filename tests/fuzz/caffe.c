// What the fuzzers of the two Caffe files share. Each file needs the other to get far.
#include <string.h>

#include "base/hash.h"
#include "fuzz.h"

fuzz_network fuzz_split_network(const uint8_t *data, size_t size) {
  const uint8_t *end = memchr(data, 0, size);
  if (!end) return (fuzz_network){{data, size}};
  size_t length = (size_t)(end - data);
  return (fuzz_network){{data, length}, {end + 1, size - length - 1}};
}

size_t fuzz_join_network(fuzz_network network, uint8_t *data, size_t size, size_t room) {
  tn_text joined = {0};
  tn_text_append(&joined, network.prototxt.data, network.prototxt.size);
  tn_text_append(&joined, "", 1);
  tn_text_append(&joined, network.caffemodel.data, network.caffemodel.size);
  if (joined.size <= room) memcpy(data, joined.data, size = joined.size);
  tn_text_clear(&joined);
  return size;
}

void fuzz_build_network(fuzz_network network) {
  uint64_t seed = tn_hash(0, network.prototxt.data, network.prototxt.size);
  tn_engine *engine;
  tn_build_options options = {.struct_size = sizeof options,
                              .device = "cpu",
                              .threads = 1,
                              .loop_limit = FUZZ_LOOP_LIMIT,
                              .weights_data = network.caffemodel.data,
                              .weights_bytes = network.caffemodel.size};
  fuzz_renew_bounds();
  if (fuzz_accepts(tn_engine_build_from_memory(network.prototxt.data, network.prototxt.size,
                                               &options, &engine)))
    fuzz_exercise(engine, seed);
  fuzz_lift_bounds();
}
