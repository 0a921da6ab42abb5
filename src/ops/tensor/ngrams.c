// TfIdfVectorizer, which counts the n-grams of a pool in rows of integers.
#include "ops/tensor/rules.h"

enum { TF, IDF, TFIDF };

typedef struct {
  const tn_attribute *pool, *starts, *columns, *weights;
  int64_t shortest, longest, most_skipped;
} vectorizer;

static vectorizer vectorizer_of(const tn_node *node) {
  return (vectorizer){
      tn_node_attribute(node, "pool_int64s"),   tn_node_attribute(node, "ngram_counts"),
      tn_node_attribute(node, "ngram_indexes"), tn_node_attribute(node, "weights"),
      tn_node_int(node, "min_gram_length", 0),  tn_node_int(node, "max_gram_length", 0),
      tn_node_int(node, "max_skip_count", 0)};
}

// The n-grams of one length lie in the pool from the end of the shorter ones up to here.
static int64_t end_of(const vectorizer *v, int64_t length) {
  return (size_t)length < v->starts->count ? v->starts->ints[length] : (int64_t)v->pool->count;
}

static bool is_consistent(const vectorizer *v) {
  if (!v->pool || !v->starts || !v->columns || end_of(v, 0)) return false;
  int64_t grams = 0;
  for (int64_t length = 1; (size_t)length <= v->starts->count; length++) {
    int64_t start = end_of(v, length - 1), end = end_of(v, length);
    if (end < start || (end - start) % length) return false;
    grams += (end - start) / length;
  }
  for (size_t i = 0; i < v->columns->count; i++) {
    int64_t column = v->columns->ints[i];
    if (column < 0 || column >= TN_LONGEST_AXIS) return false;
  }
  if (v->weights && v->weights->count != v->columns->count) return false;
  return (size_t)grams == v->columns->count && v->most_skipped >= 0 && v->shortest >= 1 &&
         v->shortest <= v->longest && (size_t)v->longest <= v->starts->count;
}

static tn_status vectorizer_infer(tn_infer *in) {
  static const char *const modes[] = {"TF", "IDF", "TFIDF", NULL};
  vectorizer v = vectorizer_of(in->node);
  TN_TRY(tn_infer_choice(in, "mode", modes, in->params));
  TN_TRY(tn_infer_check_rank(in, 0, 1, 2));
  if (!is_consistent(&v))
    return tn_error(TN_INVALID_FORMAT,
                    "its pool, ngram_counts, ngram_indexes, weights and lengths do not agree");
  int64_t width = 0;
  for (size_t i = 0; i < v.columns->count; i++) width = tn_max(width, v.columns->ints[i] + 1);
  in->out->type = TN_FLOAT32;
  in->out->dims[in->out->rank - 1] = tn_dim_of(width);
  return NULL;
}

// Maps each n-gram to its entry in ngram_indexes.
static tn_status index_pool(const vectorizer *v, tn_map *columns) {
  const int64_t *column = v->columns->ints;
  for (int64_t length = 1, at = 0; length <= v->longest; length++)
    for (; at < end_of(v, length); at += length)
      TN_TRY(tn_map_set(columns, v->pool->ints + at, (size_t)length * sizeof(int64_t),
                        (void *)column++));
  return NULL;
}

// `gram` has room for the longest.
static void count_row(const vectorizer *v, int mode, const tn_map *columns, const tn_tensor *x,
                      int64_t row, int64_t *gram, float *counts) {
  int64_t size = x->shape.dims[x->shape.rank - 1];
  for (int64_t step = 1; step <= size && step - 1 <= v->most_skipped; step++) {
    // A single element is the same whatever is skipped, so it counts once.
    int64_t shortest = tn_max(v->shortest, step > 1 ? 2 : 1);
    for (int64_t first = 0; first < size; first++) {
      for (int64_t at = first, length = 1; at < size && length <= v->longest;
           at += step, length++) {
        gram[length - 1] = tn_get_int(x->type, x->data, row * size + at);
        const int64_t *column = tn_map_get(columns, gram, (size_t)length * sizeof *gram);
        if (!column || length < shortest) continue;
        float weight = mode != TF && v->weights ? v->weights->floats[column - v->columns->ints] : 1;
        counts[*column] = weight + (mode == IDF ? 0 : counts[*column]);
      }
    }
  }
}

static tn_status vectorizer_host(const tn_node *node, const tn_tensor *const *inputs,
                                 tn_tensor *outputs) {
  vectorizer v = vectorizer_of(node);
  tn_shape shape = inputs[0]->shape;
  int64_t width = tn_node_output(node)->info.dims[shape.rank - 1].value, *gram;
  shape.dims[shape.rank - 1] = width;
  TN_TRY(tn_tensor_create(TN_FLOAT32, &shape, outputs));
  TN_TRY(TN_ALLOC(gram, (size_t)v.longest));
  tn_map columns = {0};
  tn_status status = index_pool(&v, &columns);
  int mode = *(const int *)node->params;
  for (int64_t row = 0; row * width < tn_shape_count(&shape) && !status; row++)
    count_row(&v, mode, &columns, inputs[0], row, gram, (float *)outputs->data + row * width);
  tn_map_clear(&columns);
  tn_free(gram);
  return status;
}

const tn_op tn_op_tf_idf_vectorizer = {
    .name = "TfIdfVectorizer",
    .since = 9,
    .min_inputs = 1,
    .max_inputs = 1,
    .types = TN_INDICES,
    .attributes =
        "mode:s min_gram_length:i max_gram_length:i max_skip_count:i pool_int64s:I "
        "ngram_counts:I ngram_indexes:I weights:F",
    .infer = vectorizer_infer,
    TN_PARAMS(int),
    .host = vectorizer_host,
};
