// Runs a plugin on copies of its tensors, each between guards.
#include "base/hash.h"
#include "flow/plugin.h"
#include "plan/compare.h"

// Inputs have guards of another byte than outputs, or a loop that runs over both would copy one
// guard onto the other unseen. All ones are a NaN in every real type.
enum { INPUT_GUARD = 0x3c, POISON = 0xff, OTHER_POISON = 0x5a };
enum { LEAST_GUARD = 64 << 10, MOST_GUARD = 16 << 20 };
static const double TOLERANCE = 1e-2;

// A guard, the bytes of a tensor, and another guard.
typedef struct {
  uint8_t *host, *device;
  size_t bytes, guard;
  uint8_t filler;
  uint64_t hash;
} fence;

typedef struct {
  const tn_plugin_stage *stage;
  int count;
  fence fences[2 * TN_PLUGIN_TENSORS + 1];  // The inputs, the outputs, and the workspace.
} trial;

static size_t whole_size(const fence *f) { return f->bytes + 2 * f->guard; }
static uint8_t *contents(const fence *f) { return f->host + f->guard; }

static const fence *output_of(const trial *t, int index) {
  return &t->fences[t->stage->node->input_count + index];
}

static void clear(trial *t) {
  for (int i = 0; i < t->count; i++) {
    tn_backend_release(NULL, TN_PLACE_HOST, t->fences[i].host);
    tn_backend_release(t->stage->depot->backend, TN_PLACE_DEVICE, t->fences[i].device);
  }
}

// Integers may be indices, so they are zeros.
static void make_up(const tn_plugin_tensor *input, void *data) {
  memset(data, 0, tn_plugin_tensor_bytes(input));
  for (int64_t i = 0; tn_is_real(input->type) && i < input->count; i++)
    tn_put_real(input->type, data, i, (double)(1 + tn_hash_int(0, i) % 255) / 256);
}

// `input` is NULL for what the plugin writes.
static tn_status add_fence(trial *t, size_t bytes, uint8_t filler, const tn_plugin_tensor *input,
                           void **out_data) {
  const tn_backend *backend = t->stage->depot->backend;
  fence *f = &t->fences[t->count++];
  size_t guard = tn_aligned_size((size_t)tn_clamp((int64_t)bytes, LEAST_GUARD, MOST_GUARD));
  *f = (fence){.bytes = bytes, .guard = guard, .filler = filler};
  TN_TRY(tn_backend_allocate(NULL, TN_PLACE_HOST, whole_size(f), (void **)&f->host));
  memset(f->host, filler, whole_size(f));
  if (input && input->data) memcpy(contents(f), input->data, bytes);
  if (input && !input->data) make_up(input, contents(f));
  if (input) f->hash = tn_hash(0, contents(f), bytes);
  *out_data = contents(f);
  if (!t->stage->is_on_gpu) return NULL;
  TN_TRY(tn_backend_allocate(backend, TN_PLACE_DEVICE, whole_size(f), (void **)&f->device));
  *out_data = f->device + guard;
  return tn_backend_copy(backend, f->device, f->host, whole_size(f));
}

static bool is_all(const uint8_t *bytes, size_t count, uint8_t value) {
  for (size_t i = 0; i < count; i++)
    if (bytes[i] != value) return false;
  return true;
}

// "output 0 (float32 [1,8])"
static tn_phrase phrase_of(const tn_invocation *v, int at) {
  tn_phrase phrase = {""};
  int inputs = v->node->input_count;
  if (at == inputs + v->node->output_count)
    tn_phrase_add(&phrase, "its workspace of %zu bytes", v->call.workspace_bytes);
  else
    tn_phrase_add(&phrase, "%s %d (%s %s)", at < inputs ? "input" : "output",
                  at < inputs ? at : at - inputs, tn_type_name(v->inputs[at].type),
                  tn_shape_phrase(&v->inputs[at].shape).text);
  return phrase;
}

static tn_status check_fence(const fence *f, const tn_invocation *v, int at) {
  size_t beyond = f->guard;
  while (beyond && contents(f)[f->bytes + beyond - 1] == f->filler) beyond--;
  if (beyond)
    return tn_error(TN_PLUGIN_ERROR, "the plugin writes outside %s, up to %zu bytes past its end",
                    phrase_of(v, at).text, beyond);
  if (!is_all(f->host, f->guard, f->filler))
    return tn_error(TN_PLUGIN_ERROR, "the plugin writes outside %s, before its start",
                    phrase_of(v, at).text);
  if (at < v->node->input_count && f->hash != tn_hash(0, contents(f), f->bytes))
    return tn_error(TN_PLUGIN_ERROR, "the plugin writes to %s, which it may only read",
                    phrase_of(v, at).text);
  return NULL;
}

// Leaves the results on the host.
static tn_status run(trial *t, const tn_invocation *given, uint8_t poison) {
  const tn_backend *backend = t->stage->depot->backend;
  int inputs = given->node->input_count, count = inputs + given->node->output_count;
  tn_plugin_tensor tensors[2 * TN_PLUGIN_TENSORS];
  tn_invocation v = *given;
  v.call.inputs = v.inputs = memcpy(tensors, given->inputs, (size_t)count * sizeof *tensors);
  v.call.outputs = v.outputs = tensors + inputs;
  for (int i = 0; i < count; i++) {
    TN_TRY(add_fence(t, tn_plugin_tensor_bytes(&tensors[i]), i < inputs ? INPUT_GUARD : poison,
                     i < inputs ? &given->inputs[i] : NULL, &tensors[i].data));
    if (!tensors[i].type) tensors[i].data = NULL;
  }
  TN_TRY(add_fence(t, v.call.workspace_bytes, poison, NULL, &v.call.workspace));
  tn_status status = tn_plugin_stage_launch(t->stage, &v, backend->stream);
  if (t->stage->is_on_gpu)
    status = tn_status_first(status, backend->device->stream_wait(backend->stream));
  for (int i = 0; i < t->count && !status; i++) {
    const fence *f = &t->fences[i];
    if (f->device) status = tn_backend_copy(backend, f->host, f->device, whole_size(f));
    if (!status) status = check_fence(f, &v, i);
  }
  return status;
}

// A result may happen to look like poison, but not like both. A real that is poison only the first
// time was computed from it.
static int64_t count_unwritten(const tn_plugin_tensor *output, const fence *first,
                               const fence *second, int64_t *out_earliest) {
  size_t size = tn_type_size(output->type);
  int64_t count = 0;
  for (int64_t i = output->count; i--;) {
    if (!is_all(contents(first) + (size_t)i * size, size, POISON)) continue;
    const uint8_t *again = second ? contents(second) + (size_t)i * size : NULL;
    if (again && (tn_is_real(output->type) ? is_all(again, size, POISON)
                                           : !is_all(again, size, OTHER_POISON)))
      continue;
    *out_earliest = i;
    count++;
  }
  return count;
}

static tn_status check_written(const trial *first, trial *second, const tn_invocation *v) {
  for (int i = 0; i < v->node->output_count; i++) {
    int64_t earliest = 0;
    if (!count_unwritten(&v->outputs[i], output_of(first, i), NULL, &earliest)) continue;
    if (!second->count) TN_TRY(run(second, v, OTHER_POISON));
    int64_t count =
        count_unwritten(&v->outputs[i], output_of(first, i), output_of(second, i), &earliest);
    if (count)
      return tn_error(TN_PLUGIN_ERROR,
                      "the plugin leaves %" PRId64 " of the %" PRId64
                      " elements of %s unwritten, from index %" PRId64
                      "; outputs and workspace may hold anything at first",
                      count, v->outputs[i].count, phrase_of(v, v->node->input_count + i).text,
                      earliest);
  }
  return NULL;
}

static tn_status compare(const trial *on_gpu, trial *on_cpu, const tn_invocation *v) {
  TN_TRY(run(on_cpu, v, POISON));
  for (int i = 0; i < v->node->output_count; i++) {
    const tn_plugin_tensor *output = &v->outputs[i];
    tn_view got = tn_view_dense(output->type, &output->shape, contents(output_of(on_gpu, i)));
    tn_view want = tn_view_dense(output->type, &output->shape, contents(output_of(on_cpu, i)));
    double error = tn_relative_error(&got, &want, (tn_rows){1, output->count, output->count}, 0);
    if (error > TOLERANCE)
      return tn_error(TN_PLUGIN_ERROR,
                      "the plugin's %s and its CPU function disagree on %s, by a relative error "
                      "of %.2g",
                      tn_plugin_stage_method(on_gpu->stage),
                      phrase_of(v, v->node->input_count + i).text, error);
  }
  return NULL;
}

tn_status tn_plugin_stage_try(const tn_plugin_stage *stage, const tn_invocation *invocation,
                              bool compares) {
  const tn_plugin_definition *plugin = invocation->plugin;
  tn_plugin_stage on_host = {stage->node, stage->depot};
  trial first = {stage}, second = {stage}, reference = {&on_host};
  tn_status status = run(&first, invocation, POISON);
  if (!status) status = check_written(&first, &second, invocation);
  // A cache that was made for a GPU would not suit the CPU function.
  if (!status && compares && stage->is_on_gpu && plugin->cpu && !plugin->create_cache)
    status = compare(&first, &reference, invocation);
  clear(&first);
  clear(&second);
  clear(&reference);
  return status;
}
