#include "plan/mirror.h"

enum { GUARD = 4096, PIECE = 2 << 20 };

static size_t whole_size(const tn_mirror *mirror) { return mirror->bytes + 2 * (size_t)GUARD; }

static tn_status allocate(const tn_backend *backend, tn_place place, size_t bytes, char **out) {
  void *block;
  TN_TRY(tn_backend_allocate(backend, place, bytes, &block));
  *out = (char *)block + GUARD;
  return NULL;
}

static void poison_piece(void *context, int64_t index) {
  const tn_mirror *mirror = context;
  int64_t start = index * PIECE, left = (int64_t)whole_size(mirror) - start;
  memset(mirror->host - GUARD + start, TN_POISON, (size_t)tn_min(left, PIECE));
}

// In parallel, since at a large batch the first touch of fresh pages takes longer than the timing.
static void poison_host(const tn_mirror *mirror, const tn_backend *backend) {
  tn_mirror shared = *mirror;
  tn_pool_run(backend->pool, tn_ceil_div((int64_t)whole_size(mirror), PIECE), poison_piece,
              &shared);
}

tn_status tn_mirror_init(tn_mirror *mirror, const tn_backend *backend, size_t bytes) {
  *mirror = (tn_mirror){.bytes = bytes};
  TN_TRY(allocate(NULL, TN_PLACE_HOST, whole_size(mirror), &mirror->host));
  poison_host(mirror, backend);
  return allocate(backend, TN_PLACE_DEVICE, whole_size(mirror), &mirror->device);
}

void tn_mirror_clear(tn_mirror *mirror, const tn_backend *backend) {
  if (mirror->host) tn_backend_release(NULL, TN_PLACE_HOST, mirror->host - GUARD);
  if (mirror->device) tn_backend_release(backend, TN_PLACE_DEVICE, mirror->device - GUARD);
  *mirror = (tn_mirror){0};
}

tn_status tn_mirror_send(const tn_mirror *mirror, const tn_backend *backend) {
  return tn_backend_copy(backend, mirror->device - GUARD, mirror->host - GUARD, whole_size(mirror));
}

tn_status tn_mirror_poison(const tn_mirror *mirror, const tn_backend *backend) {
  poison_host(mirror, backend);
  return tn_mirror_send(mirror, backend);
}

tn_status tn_mirror_fetch(const tn_mirror *mirror, const tn_backend *backend, bool *damaged) {
  uint8_t *before = (uint8_t *)mirror->host - GUARD, *after = before + GUARD + mirror->bytes;
  TN_TRY(tn_backend_copy(backend, before, mirror->device - GUARD, whole_size(mirror)));
  for (size_t i = 0; i < GUARD; i++) *damaged |= before[i] != TN_POISON || after[i] != TN_POISON;
  return NULL;
}
