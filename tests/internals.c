// Pieces below the API whose edge cases no model reaches reliably.
//
//   internals [ROOT]
//
// With a folder that stands for the root, it only prints the CPU quota that it finds there.
#include <stdio.h>
#include <stdlib.h>

#include "backends/cuda/tactics/epilogue.h"
#include "base/hash.h"
#include "base/posix/quota.h"
#include "plan/arena.h"

#define EXPECT(condition) \
  ((condition) ? (void)0 : (void)(printf("line %d: %s\n", __LINE__, #condition), exit(1)))

// The values are from the xxHash library.
static void hash_is_xxh64(void) {
  static const char text[] = "Nobody inspects the spammish repetition";
  EXPECT(tn_hash(0, "", 0) == 0xef46db3751d8e999);
  EXPECT(tn_hash(0, text, sizeof text - 1) == 0xfbcea83c8a378bf1);
  EXPECT(tn_hash(20141025, "xxhash", 6) == 0xb559b98d844e0635);
}

static void halves_round_to_the_nearest_and_ties_to_even(void) {
  for (uint16_t half = 0; half < 0x7c00; half++) {
    float value = tn_half_to_float(half);
    float next = half == 0x7bff ? 65536 : tn_half_to_float(half + 1);
    float middle = (value + next) / 2;
    EXPECT(value ==
           (half < 0x400 ? ldexpf(half, -24) : ldexpf(1024 + (half & 1023), (half >> 10) - 25)));
    EXPECT(tn_float_to_half(value) == half && tn_float_to_half(-value) == (half | 0x8000));
    EXPECT(tn_float_to_half(nextafterf(middle, 0)) == half);
    EXPECT(tn_float_to_half(middle) == half + (half & 1));
    EXPECT(tn_float_to_half(nextafterf(middle, INFINITY)) == half + 1);
  }
  EXPECT(isnan(tn_half_to_float(tn_float_to_half(NAN))) && tn_half_to_float(0xfc00) == -INFINITY);
}

static void divisors_are_exact_below_2_to_the_31(void) {
  for (uint64_t d = 1; d <= INT32_MAX; d += 1 + d / 97) {
    tn_divisor divisor = tn_divisor_of((int64_t)d);
    uint64_t top = INT32_MAX / d * d, numbers[] = {0, d - 1, d, top - 1, top, INT32_MAX};
    for (size_t i = 0; i < TN_COUNT(numbers); i++)
      EXPECT((uint32_t)((numbers[i] * divisor.multiplier >> 32) + numbers[i]) >> divisor.shift ==
             numbers[i] / d);
  }
}

static void live_extents_never_overlap_and_gaps_rejoin(void) {
  tn_arena arena = {0};
  tn_extent live[24] = {0};
  for (int64_t i = 0; i < 5000; i++) {
    uint64_t random = tn_hash_int(0, i);
    tn_extent *extent = &live[random % TN_COUNT(live)];
    EXPECT(!tn_arena_give_back(&arena, *extent));
    extent->bytes = 1 + (random >> 32) % 100;
    EXPECT(!tn_arena_take(&arena, extent->bytes, &extent->offset) &&
           extent->offset + extent->bytes <= arena.bytes);
    for (const tn_extent *other = live; other < live + TN_COUNT(live); other++)
      EXPECT(other == extent || other->offset + other->bytes <= extent->offset ||
             extent->offset + extent->bytes <= other->offset);
  }
  for (size_t i = 0; i < TN_COUNT(live); i++) EXPECT(!tn_arena_give_back(&arena, live[i]));
  EXPECT(arena.gaps.count == 1 && arena.gaps.items[0].bytes == arena.bytes);
  tn_free(arena.gaps.items);
}

static void count_call(void *counts, int64_t index) { ((int *)counts)[index]++; }

static void a_pool_runs_each_task_once(void) {
  enum { LOOPS = 3000 };
  int counts[37] = {0};
  tn_pool *pool;
  EXPECT(!tn_pool_create(5, &pool));
  for (int i = 0; i < LOOPS; i++) tn_pool_run(pool, TN_COUNT(counts), count_call, counts);
  tn_pool_destroy(pool);
  for (size_t i = 0; i < TN_COUNT(counts); i++) EXPECT(counts[i] == LOOPS);
}

int main(int argc, char **argv) {
#ifndef _WIN32
  if (argc > 1) return printf("%d\n", tn_cpu_quota(argv[1])) < 0;
#endif
  (void)argc, (void)argv;
  hash_is_xxh64();
  halves_round_to_the_nearest_and_ties_to_even();
  divisors_are_exact_below_2_to_the_31();
  live_extents_never_overlap_and_gaps_rejoin();
  a_pool_runs_each_task_once();
  puts("all hold");
  return 0;
}
