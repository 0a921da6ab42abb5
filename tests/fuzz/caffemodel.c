// Builds a Caffe network whose caffemodel is changed.
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  fuzz_build_network(fuzz_split_network(data, size));
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
  uint64_t random = seed;
  fuzz_network network = fuzz_split_network(data, size);
  size_t start = size - network.caffemodel.size;
  if (!network.caffemodel.size) return LLVMFuzzerMutate(data, size, room);
  if (!fuzz_pick(&random, 4))
    return start + LLVMFuzzerMutate(data + start, size - start, room - start);
  tn_text changed = {0};
  fuzz_mutate_message(network.caffemodel, &random, &changed);
  network.caffemodel = tn_text_span(&changed);
  size = fuzz_join_network(network, data, size, room);
  tn_text_clear(&changed);
  return size;
}
