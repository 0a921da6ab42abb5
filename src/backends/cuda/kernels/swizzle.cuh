// Shared memory by 32-bit offsets, in rows of 128 bytes. A row's 16-byte chunks are swizzled so
// that a column of them spreads over all the banks.
#pragma once

constexpr int ROW_BYTES = TN_BLOCK_BYTES;

DEVICE u32 swizzled(int row, int chunk) {
  return row * ROW_BYTES + (chunk ^ (row & 7)) * TN_CHUNK_BYTES;
}

DEVICE uint4 shared_load(u32 from) {
  uint4 v;
  asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
               : "r"(from)
               : "memory");
  return v;
}

DEVICE void shared_store(u32 to, uint4 v) {
  asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(to), "r"(v.x), "r"(v.y), "r"(v.z),
               "r"(v.w)
               : "memory");
}
