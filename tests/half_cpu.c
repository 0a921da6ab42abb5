// Plays a GPU in fp16 on the CPU, so that precision and tn_context_check can be tested without one.
//
//   half_cpu MODEL SABOTAGE [NODE]...
//
// Each NODE is kept in float32. SABOTAGE is "none", or says what goes wrong in the step named
// "victim". The nth input's elements are in the file MODEL.n, with its int64 sizes in
// MODEL.n.shape. The nth output's go to MODEL.outn. Prints the check's report.
#include <stdio.h>
#include <stdlib.h>

#include "backends/cuda/cuda.h"
#include "base/file.h"
#include "plan/boxes.h"
#include "runtime/engine.h"

static const char *sabotage;
static tn_policy gpu_policy;

static void must(tn_status status) {
  if (!status) return;
  fprintf(stderr, "%s\n", tn_status_message(status));
  exit(1);
}

static bool is(const char *kind) { return strcmp(sabotage, kind) == 0; }

// Whether the box's nth element lies in both tensors, has what the portable kernel put there, and
// is in no other box.
static bool is_right(const tn_view *out, const tn_box *box, float fill, int64_t n, bool *covered) {
  int64_t to = box->to, from = box->from;
  for (int a = 0; a < box->rank; n /= box->axes[a++].size) {
    to += n % box->axes[a].size * box->axes[a].to;
    from += n % box->axes[a].size * box->axes[a].from;
  }
  if (to < 0 || to >= tn_view_span(out) || covered[to]) return false;
  if (box->source && (from < 0 || from >= tn_view_span(box->source))) return false;
  covered[to] = true;
  uint64_t want;
  tn_put_real(out->type, &want, 0, box->source ? tn_load_real(box->source, from) : fill);
  size_t size = tn_type_size((tn_type)out->type);
  return memcmp(&want, out->data + (size_t)to * size, size) == 0;
}

// Holds the boxes that a GPU would copy against a step's finished output.
static tn_status check_boxes(const tn_call *call) {
  const tn_view *out = &call->args.out;
  int64_t missing = tn_view_count(out);
  tn_boxes boxes;
  if (call->program || !missing || !tn_is_real(out->type) || !tn_boxes_of_call(call, &boxes))
    return NULL;
  bool *covered, agree = true;
  TN_TRY(TN_ALLOC(covered, (size_t)tn_view_span(out)));
  for (const tn_box *box = boxes.items; box < boxes.items + boxes.count; box++) {
    int64_t count = 1;
    for (int a = 0; a < box->rank; a++) count *= box->axes[a].size;
    for (int64_t n = 0; n < count; n++) agree &= is_right(out, box, boxes.fill, n, covered);
    missing -= count;
  }
  tn_free(covered);
  return agree && !missing ? NULL : tn_error(TN_INTERNAL, "%s has wrong boxes", call->op->name);
}

static tn_status launch(const tn_job *job, void *stream) {
  (void)stream;
  const tn_view *out = &job->call.args.out;
  bool is_victim = strcmp(tn_node_label(job->site.node), "victim") == 0;
  int64_t size = (int64_t)tn_type_size((tn_type)out->type);
  tn_shape work = tn_call_work(&job->call);
  tn_call_run_part(&job->call, 0, tn_shape_count(&work) - (is_victim && is("unwritten")));
  if (!is_victim) return check_boxes(&job->call);
  if (is("wrong")) tn_put_real(out->type, out->data, 0, 100);
  if (is("before")) out->data[-1] = 0;
  if (is("after")) out->data[tn_round_up(tn_view_span(out), TN_ROW_ALIGNMENT) * size] = 0;
  if (is("padding")) out->data[tn_view_span(out) * size] = 0;
  if (is("input")) job->call.args.in[0].data[0] ^= 1;
  if (is("workspace")) ((char *)job->workspace)[job->choice.workspace] = 0;
  return NULL;
}

static tn_policy policy(const tn_backend *backend, tn_precision precision) {
  (void)backend;
  (void)precision;
  return gpu_policy;
}

// Gives the engine the formats of sm_90, and the portable kernels, which take any.
static void disguise(tn_engine *engine) {
  tn_backend *cpu = engine->device->backend, *gpu;
  must(tn_cuda_open_target("sm_90", &gpu));
  tn_flow_destroy(engine->flow);
  gpu_policy = gpu->policy(gpu, TN_PRECISION_FP16);
  cpu->policy = policy;
  cpu->launch = launch;
  cpu->tactics += cpu->tactic_count - 1;
  cpu->tactic_count = 1;
  gpu->destroy(gpu);
  must(tn_flow_create(cpu, engine->file.graph, TN_PRECISION_FP16, SIZE_MAX, &engine->flow));
}

static void bind(tn_context *context, const tn_tensor_info *input, const char *model) {
  tn_phrase path = {""};
  tn_blob *bytes;
  tn_buffer *buffer;
  tn_phrase_add(&path, "%s.%zu", model, input->index);
  must(tn_file_read(path.text, &bytes));
  must(tn_buffer_of_blob(bytes, &buffer));
  tn_phrase_add(&path, ".shape");
  must(tn_file_read(path.text, &bytes));
  tn_shape shape = {.rank = (int)(bytes->size / sizeof(int64_t))};
  memcpy(shape.dims, bytes->data, bytes->size);
  tn_blob_release(bytes);
  must(tn_context_bind_input(context, input->name,
                             TN_WITH(tn_binding, .buffer = buffer, .shape = &shape)));
  tn_buffer_destroy(buffer);
}

static void save(tn_context *context, const tn_tensor_info *output, const char *model) {
  tn_phrase path = {""};
  tn_buffer *buffer;
  tn_phrase_add(&path, "%s.out%zu", model, output->index);
  must(tn_context_get_output(context, output->name, &buffer));
  must(
      tn_file_replace(path.text, (tn_span){tn_buffer_data(buffer), tn_buffer_size(buffer)}, false));
  tn_buffer_destroy(buffer);
}

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  tn_engine *built, *engine;
  tn_context *context;
  tn_buffer *file, *report;
  sabotage = argv[2];
  must(tn_engine_build(
      argv[1],
      TN_WITH(tn_build_options, .device = "cpu", .threads = 1,
              .keep_fp32 = (const char *const *)argv + 3, .keep_fp32_count = (size_t)argc - 3),
      &built));
  // By way of a file, in which nodes have been folded and renamed.
  must(tn_engine_save_to_memory(built, &file));
  must(tn_engine_load_from_memory(tn_buffer_data(file), tn_buffer_size(file),
                                  TN_WITH(tn_load_options, .device = "cpu", .threads = 1),
                                  &engine));
  tn_engine_destroy(built);
  disguise(engine);
  must(tn_context_create(engine, &context));
  for (size_t i = 0; i < tn_engine_input_count(engine); i++)
    bind(context, tn_engine_input(engine, i), argv[1]);
  must(tn_context_check(context, &report));
  puts(tn_buffer_data(report));
  for (size_t i = 0; i < tn_engine_output_count(engine); i++)
    save(context, tn_engine_output(engine, i), argv[1]);
  tn_buffer_destroy(report);
  tn_buffer_destroy(file);
  tn_context_destroy(context);
  tn_engine_destroy(engine);
  return 0;
}
