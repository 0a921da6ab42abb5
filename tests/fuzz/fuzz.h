// What the fuzzers share.
#pragma once

#include "base/memory.h"
#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
// libFuzzer's own mutations of bytes.
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

// A number below `count`, from the sequence that `state` stands in.
static inline size_t fuzz_pick(uint64_t *state, size_t count) {
  *state = *state * 6364136223846793005u + 1442695040888963407u;
  return (size_t)(*state >> 33) % count;
}
#define FUZZ_CHOOSE(state, array) (array)[fuzz_pick(state, TN_COUNT(array))]

// ---- bounds.c ----

// Starts a new allowance of memory and time. A valid model can ask for any amount of either.
void fuzz_renew_bounds(void);
// For the fuzzer's own work.
void fuzz_lift_bounds(void);

// ---- exercise.c ----

enum { FUZZ_LOOP_LIMIT = 12 };

// Whether a call succeeded. Any refusal will do, but an internal error is a finding.
bool fuzz_accepts(tn_status status);
tn_status fuzz_load(const void *data, size_t size, tn_engine **out_engine);
// Describes, runs and exports an engine, loads what it saves, and destroys it.
void fuzz_exercise(tn_engine *engine, uint64_t seed);

// ---- caffe.c ----

// An input is a prototxt, a NUL and a caffemodel.
typedef struct {
  tn_span prototxt, caffemodel;
} fuzz_network;

fuzz_network fuzz_split_network(const uint8_t *data, size_t size);
// Writes it over the input that it may point into, if there is room. Gives the input's size.
size_t fuzz_join_network(fuzz_network network, uint8_t *data, size_t size, size_t room);
void fuzz_build_network(fuzz_network network);

// ---- mutate.c ----

// Mostly small, and sometimes at the edge of a type or of a limit.
int64_t fuzz_integer(uint64_t *random);
double fuzz_real(uint64_t *random);

// Each appends to `out` a message with one change, in which the lengths are still right.
void fuzz_mutate_model(tn_span model, uint64_t *random, tn_text *out);
void fuzz_mutate_message(tn_span message, uint64_t *random, tn_text *out);
// Changes one number among the elements of tensors.
void fuzz_mutate_elements(uint8_t *data, size_t size, uint64_t *random);
