#include "destinations.h"

#include "../files.h"
#include "pictures.h"

static bool is_for_each(const request *r) { return r->path && strstr(r->path, "{}"); }

// The caller's to free.
static char *path_for(const request *r, const char *source) {
  const char *gap = strstr(r->path, "{}"), *name = file_name(source), *dot = strrchr(name, '.');
  int length = (int)(dot && dot != name ? (size_t)(dot - name) : strlen(name));
  return format_text("%.*s%.*s%s", (int)(gap - r->path), r->path, length, name, gap + 2);
}

typedef struct {
  char *path;
  const char *source;
} claim;

static int by_path(const void *a, const void *b) {
  return strcmp(((const claim *)a)->path, ((const claim *)b)->path);
}

// Sorted, since there may be too many pictures to compare each with each.
static void check_claims(const request *r, const word_list *pictures) {
  claim *claims = allocate(pictures->count, sizeof *claims);
  for (size_t i = 0; i < pictures->count; i++)
    claims[i] = (claim){path_for(r, pictures->items[i]), pictures->items[i]};
  qsort(claims, pictures->count, sizeof *claims, by_path);
  for (size_t i = 1; i < pictures->count; i++)
    if (by_path(&claims[i - 1], &claims[i]) == 0)
      fail(EXIT_REFUSED, "the results of both '%s' and '%s' would be written to '%s'",
           claims[i - 1].source, claims[i].source, claims[i].path);
  // Such as a.png's result in a_mask.png, which is itself among the pictures.
  int folder = (int)(file_name(r->path) - r->path);
  for (size_t i = 0; i < pictures->count; i++) {
    claim twin = {format_text("%.*s%s", folder, r->path, file_name(pictures->items[i]))};
    if (bsearch(&twin, claims, pictures->count, sizeof *claims, by_path))
      refuse_to_overwrite(twin.path, pictures->items[i]);
    free(twin.path);
  }
  for (size_t i = 0; i < pictures->count; i++) {
    refuse_to_overwrite(claims[i].path, claims[i].source);
    free(claims[i].path);
  }
  free(claims);
}

static void check_one_file(const request *r, const word_list *pictures) {
  if (has_picture_extension(r->path) && pictures->count > 1)
    fail(EXIT_USAGE,
         "'%s' cannot hold the results of %zu pictures; put {} in it for each one's name", r->path,
         pictures->count);
  for (size_t i = 0; i < pictures->count; i++) refuse_to_overwrite(r->path, pictures->items[i]);
}

destination *open_destinations(const request_list *requests, const word_list *pictures) {
  destination *all = allocate(requests->count, sizeof *all);
  for (size_t i = 0; i < requests->count; i++) {
    const request *r = &requests->items[i];
    if (r->path) (is_for_each(r) ? check_claims : check_one_file)(r, pictures);
    all[i] = (destination){requests, r, pictures->count};
  }
  return all;
}

static tn_shape row_shape(const array *result, bool is_sample) {
  tn_shape row = result->shape;
  if (is_sample || row.rank == TN_MAX_RANK) return row;
  memmove(row.dims + 1, row.dims, (size_t)row.rank++ * sizeof *row.dims);
  row.dims[0] = 1;
  return row;
}

static void add_to_stack(destination *to, const char *source, const array *result, tn_shape row) {
  size_t bytes = tn_buffer_size(result->buffer);
  array *stack = &to->stack;
  if (!stack->buffer) {
    *stack = (array){result->type, row};
    stack->shape.dims[0] = 0;
    check(tn_buffer_create(NULL, TN_PLACE_HOST, to->pictures * bytes, &stack->buffer));
  }
  if (row.rank != stack->shape.rank || row.dims[0] != 1 ||
      memcmp(row.dims + 1, stack->shape.dims + 1, (size_t)(row.rank - 1) * sizeof *row.dims) != 0)
    fail(EXIT_REFUSED,
         "output '%s' is %s for '%s', unlike that of earlier pictures; put {} in '%s' for a file "
         "each",
         to->request->info->name, shape_text(&result->shape).text, source, to->request->path);
  check(tn_buffer_copy(stack->buffer, (size_t)stack->shape.dims[0]++ * bytes, result->buffer, 0,
                       bytes, NULL));
}

void send_result(destination *to, const char *source, const array *result, bool is_sample) {
  const request *r = to->request;
  char *own_path = is_for_each(r) ? path_for(r, source) : NULL;
  if (r->path && !own_path && to->pictures > 1)
    add_to_stack(to, source, result, row_shape(result, is_sample));
  else
    deliver(to->list, r, own_path ? own_path : r->path, source, result);
  free(own_path);
}

void close_destinations(destination *all, size_t count) {
  for (destination *to = all; to < all + count; to++) {
    if (to->stack.buffer) deliver(to->list, to->request, to->request->path, NULL, &to->stack);
    tn_buffer_destroy(to->stack.buffer);
  }
  free(all);
}
