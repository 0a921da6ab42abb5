// Filling a block's shared memory, with all of a thread's loads in flight at once.
#pragma once

DEVICE char *block_memory() {
  extern __shared__ __align__(16) char block_bytes[];
  return block_bytes;
}

// Copies 16 bytes or, unless `exists`, writes zeros and reads nothing.
DEVICE void stage_chunk(char *to, const void *from, bool exists = true) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"((u32)__cvta_generic_to_shared(to)),
      "l"(from), "r"(exists ? TN_CHUNK_BYTES : 0)
      : "memory");
#else
  *(uint4 *)to = exists ? *(const uint4 *)from : uint4{};
#endif
}

// Those of the whole block.
DEVICE void await_staged_chunks() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}
