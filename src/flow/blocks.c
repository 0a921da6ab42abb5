#include "flow/blocks.h"

static size_t size_of_grade(size_t grade) {
  return (4 + grade % 4) * ((size_t)TN_ALIGNMENT << grade / 4);
}

static size_t grade_for(size_t bytes) {
  size_t grade = 0;
  while (size_of_grade(grade) < bytes) grade++;
  return grade;
}

tn_block *tn_blocks_take_spare(tn_blocks *blocks, size_t bytes) {
  if (bytes > INT64_MAX) return NULL;
  tn_block **spare = &blocks->spare[grade_for(bytes)], *block = *spare;
  if (block) *spare = block->next;
  return block;
}

tn_status tn_blocks_allocate(const tn_blocks *blocks, size_t bytes, tn_block **out_block) {
  *out_block = NULL;
  if (bytes > INT64_MAX) return tn_out_of_memory(bytes, 1);
  tn_block *block;
  TN_TRY(TN_ALLOC(block, 1));
  block->bytes = size_of_grade(grade_for(bytes));
  tn_status status =
      tn_backend_allocate(blocks->backend, TN_PLACE_DEVICE, block->bytes, &block->data);
  if (status) tn_free(block);
  *out_block = status ? NULL : block;
  return status;
}

void tn_blocks_give_back(tn_blocks *blocks, tn_block *block) {
  if (!block) return;
  tn_block **spare = &blocks->spare[grade_for(block->bytes)];
  block->last_run = blocks->runs;
  block->next = *spare;
  *spare = block;
}

void tn_blocks_trim(tn_blocks *blocks, uint64_t runs) {
  for (size_t grade = 0; grade < TN_COUNT(blocks->spare); grade++) {
    tn_block **link = &blocks->spare[grade];
    while (*link && (*link)->last_run + runs > blocks->runs) link = &(*link)->next;
    for (tn_block *block; (block = *link); tn_free(block)) {
      *link = block->next;
      tn_backend_release(blocks->backend, TN_PLACE_DEVICE, block->data);
    }
  }
}
