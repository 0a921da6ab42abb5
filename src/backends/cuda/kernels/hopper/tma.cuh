// The copy engine (TMA). A load counts its bytes on a barrier. None carries an L2 cache hint:
// evict_first gains nothing, and evict_normal costs up to 40%.
#pragma once

DEVICE void prefetch_map(const tn_tensor_map &map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map));
}

// Orders this thread's ordinary accesses to shared memory before the copy engine's.
DEVICE void fence_for_copies() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

DEVICE void load_bytes(u32 to, const char *from, int bytes, u32 barrier) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(to),
      "l"(from), "r"(bytes), "r"(barrier)
      : "memory");
}

// To the same place in both blocks of a cluster, and counted on the barrier of each.
DEVICE void load_bytes_for_pair(u32 to, const char *from, int bytes, u32 barrier) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
      " [%0], [%1], %2, [%3], 3;" ::"r"(to),
      "l"(from), "r"(bytes), "r"(barrier)
      : "memory");
}

// What lies outside the tensor arrives as zeros, so a row's padding is never read.
DEVICE void load_matrix(u32 to, const tn_tensor_map &map, int column, int row, u32 barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3}], [%4];" ::"r"(to),
      "l"(&map), "r"(column), "r"(row), "r"(barrier)
      : "memory");
}

DEVICE void load_box(u32 to, const tn_tensor_map &map, int x, int y, int z, u32 barrier) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(to),
      "l"(&map), "r"(x), "r"(y), "r"(z), "r"(barrier)
      : "memory");
}

// One tap of consecutive output pixels, from the one whose window is `first`.
DEVICE void load_im2col(u32 to, const tn_tensor_map &map, int channel, Window first, uint16_t dx,
                        uint16_t dy, u32 barrier) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4, %5}], [%6], {%7, %8};" ::"r"(to),
      "l"(&map), "r"(channel), "r"(first.x), "r"(first.y), "r"(first.image), "r"(barrier), "h"(dx),
      "h"(dy)
      : "memory");
}

DEVICE void store_matrix(const tn_tensor_map &map, int column, int row, u32 from) {
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];" ::"l"(&map),
      "r"(column), "r"(row), "r"(from)
      : "memory");
  asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

DEVICE void store_box(const tn_tensor_map &map, int x, int y, int z, u32 from) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];" ::"l"(&map),
      "r"(x), "r"(y), "r"(z), "r"(from)
      : "memory");
  asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

// Waits until at most PENDING of this thread's stores still read shared memory.
template <int PENDING>
DEVICE void await_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(PENDING) : "memory");
}
