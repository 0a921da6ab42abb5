// What every kernel needs round its wgmmas.
#pragma once

// Operands for an array of sums, `d`. TEN(2) spells the operands %20 to %29.
#define D4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define D16(i) D4(i), D4(i + 4), D4(i + 8), D4(i + 12)
#define D32(i) D16(i), D16(i + 16)
#define TEN(t) \
  "%" #t "0,%" #t "1,%" #t "2,%" #t "3,%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9,"

// Of a swizzled matrix. The address is masked because in a cluster its high bits hold the block's
// rank. To move a descriptor, add a sixteenth of the bytes.
DEVICE u32 descriptor_start(u32 address) { return (address & 0x3ffff) >> 4; }

// Bits 32-45: 1024 / 16, the step between groups of 8 rows. Bit 62: the 128-byte swizzle.
DEVICE u64 matrix_descriptor(u32 start) { return start | 64ull << 32 | 1ull << 62; }

DEVICE void begin_multiplies() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
DEVICE void commit_multiplies() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int PENDING>
DEVICE void await_multiplies() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// The compiler does not know that wgmma is asynchronous; this keeps other uses on their side of it.
template <int COUNT>
DEVICE void pin(float (&d)[COUNT]) {
  UNROLL for (int i = 0; i < COUNT; i++) asm volatile("" : "+f"(d[i])::"memory");
}
