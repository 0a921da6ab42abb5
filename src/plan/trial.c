#include "plan/trial.h"

#include "plan/compare.h"
#include "plan/mirror.h"
#include "plan/noise.h"
#include "plan/stopwatch.h"

enum { PART = 32 };

struct tn_trial {
  tn_plan *plan;
  size_t step;
  const tn_backend *backend;
  tn_mirror inputs[TN_KERNEL_INPUTS + TN_MAX_OPERANDS], output, workspace, fault;
  tn_call reference;  // Its output has been computed on `parts` parts of PART elements.
  int64_t parts, elements, samples;
  int64_t *offsets;  // Of those elements.
  double typical;    // Their root mean square.
};

static void poison_between_rows(char *block, const tn_slot *slot, const tn_info *info) {
  tn_rows rows = tn_format_rows(&slot->format, info);
  size_t size = tn_type_size(slot->format.type), pitch = (size_t)rows.pitch * size;
  size_t begin = (size_t)slot->offset * size, end = begin + (size_t)rows.length * size;
  for (int64_t row = 0; rows.pitch > rows.length && row < rows.count; row++, block += pitch) {
    memset(block, TN_POISON, begin);
    memset(block + end, TN_POISON, pitch - end);
  }
}

static const tn_schedule *schedule_of(const tn_trial *trial) {
  return trial->plan->executable->schedule;
}

static char *address_in(const tn_trial *trial, const tn_value *value, char *block) {
  const tn_schedule *schedule = schedule_of(trial);
  return tn_schedule_address(schedule, value, tn_schedule_format(schedule, value)->type, block);
}

static const tn_node *node_of(const tn_trial *trial) {
  return schedule_of(trial)->steps.items[trial->step];
}

static tn_status make_input(tn_trial *trial, int index) {
  const tn_schedule *schedule = schedule_of(trial);
  const tn_value *value = node_of(trial)->inputs[index].value;
  const tn_tensor *known =
      trial->plan->infos[tn_schedule_owner(schedule, value)->owner->id].constant;
  if (known) {
    tn_call_input(&trial->reference, index)->data = known->data;
    return NULL;
  }
  const tn_format *format = tn_schedule_format(schedule, value);
  const tn_info *info = &trial->plan->infos[value->id];
  tn_mirror *m = &trial->inputs[index];
  TN_TRY(tn_mirror_init(m, trial->backend, tn_format_bytes(format, info)));
  tn_call_input(&trial->reference, index)->data = address_in(trial, value, m->host);
  tn_fill_randomly(m->host, m->bytes, format->type, 977 * (uint64_t)index + 1,
                   index && index < tn_node_own_inputs(node_of(trial)));
  poison_between_rows(m->host, &schedule->slots.items[value->id], info);
  return tn_mirror_send(m, trial->backend);
}

// The parts lie evenly from the first element to the last.
static int64_t first_of(const tn_trial *trial, int64_t part) {
  double along = part ? (double)part / (double)(trial->parts - 1) : 0;
  return part * PART + (int64_t)(along * (double)(trial->elements - trial->samples));
}

static void compute_part(void *context, int64_t part) {
  const tn_trial *trial = context;
  const tn_view *out = &trial->reference.args.out;
  int64_t first = first_of(trial, part);
  int64_t count = tn_min(PART, trial->elements - first);
  if (!trial->reference.op->rows) tn_call_run_part(&trial->reference, first, count);
  tn_shape shape = tn_view_shape(out);
  int order[TN_MAX_RANK];
  tn_view_order(out, order);
  for (int64_t i = 0; i < count; i++) {
    tn_index at = tn_index_of(&shape, order, first + i);
    trial->offsets[part * PART + i] = tn_offset(out, &at);
  }
}

// For a kernel that computes whole rows: those that have samples, or else all.
static void compute_rows(const tn_trial *trial) {
  const tn_call *call = &trial->reference;
  tn_shape work = tn_call_work(call), shape = tn_view_shape(&call->args.out);
  bool is_sampled = trial->samples < tn_shape_count(&work) && !call->program;
  for (int axis = 0; axis < work.rank; axis++)
    is_sampled &= work.dims[axis] == 1 || work.dims[axis] == shape.dims[axis];
  if (!is_sampled) tn_call_run(call, trial->backend->pool);
  int order[TN_MAX_RANK];
  tn_view_order(&call->args.out, order);
  for (int64_t i = 0, done = -1; is_sampled && i < trial->samples; i++) {
    tn_index at = tn_index_of(&shape, order, first_of(trial, i / PART) + i % PART);
    for (int axis = 0; axis < work.rank; axis++) at.axis[axis] %= work.dims[axis];
    int64_t row = tn_offset(&call->args.out, &at);
    if (row != done) call->op->portable.run(&call->args, call->params, &at);
    done = row;
  }
}

// Random inputs may overflow float16 where the model's own do not.
static bool is_comparable(tn_type stored_as, double want) {
  return fabs(want) < (stored_as == TN_FLOAT16 ? TN_SAFE_IN_FLOAT16 : INFINITY);
}

static tn_status compute_reference(tn_trial *trial, int64_t samples) {
  tn_call *reference = &trial->reference;
  tn_view *out = &reference->args.out;
  tn_type stored_as = (tn_type)out->type;
  out->type = (int)tn_type_widened(stored_as);
  TN_TRY(TN_ALLOC(out->data, (size_t)tn_view_span(out) * tn_type_size((tn_type)out->type)));
  trial->elements = tn_view_count(out);
  trial->parts = tn_ceil_div(tn_min(samples, trial->elements), PART);
  trial->samples = tn_min(trial->parts * PART, trial->elements);
  TN_TRY(TN_ALLOC(trial->offsets, (size_t)trial->samples));
  if (reference->op->rows) compute_rows(trial);
  tn_pool_run(trial->backend->pool, trial->parts, compute_part, trial);
  double squares = 0;
  for (int64_t i = 0; i < trial->samples; i++) {
    double want = tn_load_real(out, trial->offsets[i]);
    if (is_comparable(stored_as, want)) squares += want * want;
  }
  trial->typical = sqrt(squares / (double)tn_max(trial->samples, 1));
  return NULL;
}

static tn_status fill(tn_trial *trial, int64_t samples) {
  const tn_node *node = node_of(trial);
  tn_call *reference = &trial->reference;
  tn_plan_call(trial->plan, trial->step, NULL, reference);
  for (int i = 0; i < node->input_count; i++)
    if (tn_node_reads(node, i)) TN_TRY(make_input(trial, i));
  const tn_value *output = tn_node_output(node);
  const tn_format *format = tn_schedule_format(schedule_of(trial), output);
  TN_TRY(tn_mirror_init(&trial->output, trial->backend,
                        tn_format_bytes(format, &trial->plan->infos[output->id])));
  TN_TRY(tn_mirror_init(&trial->fault, trial->backend, sizeof(tn_fault)));
  reference->args.reporter.fault = memset(trial->fault.host, 0, sizeof(tn_fault));
  TN_TRY(tn_mirror_send(&trial->fault, trial->backend));
  return compute_reference(trial, samples);
}

tn_status tn_trial_create(tn_plan *plan, size_t step, int64_t samples, tn_trial **out_trial) {
  tn_trial *trial;
  *out_trial = NULL;
  TN_TRY(TN_ALLOC(trial, 1));
  trial->plan = plan;
  trial->step = step;
  trial->backend = plan->executable->backend;
  tn_status status = fill(trial, samples);
  if (status) tn_trial_destroy(trial);
  *out_trial = status ? NULL : trial;
  return status;
}

void tn_trial_destroy(tn_trial *trial) {
  if (!trial) return;
  for (size_t i = 0; i < TN_COUNT(trial->inputs); i++)
    tn_mirror_clear(&trial->inputs[i], trial->backend);
  tn_mirror_clear(&trial->output, trial->backend);
  tn_mirror_clear(&trial->workspace, trial->backend);
  tn_mirror_clear(&trial->fault, trial->backend);
  tn_free(trial->reference.args.out.data);
  tn_free(trial->offsets);
  tn_free(trial);
}

static tn_status make_job(tn_trial *trial, const tn_choice *choice, tn_job *job) {
  const tn_plan *plan = trial->plan;
  const tn_node *node = node_of(trial);
  TN_TRY(tn_plan_prepare_step(trial->plan, trial->step, choice));
  if (!trial->workspace.device || trial->workspace.bytes != choice->workspace) {
    tn_mirror_clear(&trial->workspace, trial->backend);
    TN_TRY(tn_mirror_init(&trial->workspace, trial->backend, choice->workspace));
  }
  tn_plan_job(plan, trial->step, NULL, job);
  job->workspace = trial->workspace.device;
  job->call.args.out.data = address_in(trial, tn_node_output(node), trial->output.device);
  job->call.args.reporter.fault = (tn_fault *)trial->fault.device;
  for (int i = 0; i < node->input_count; i++) {
    if (!tn_node_reads(node, i)) continue;
    const tn_value *value = node->inputs[i].value;
    const tn_value *owner = tn_schedule_owner(schedule_of(trial), value)->owner;
    char *random = trial->inputs[i].device;
    tn_call_input(&job->call, i)->data =
        random ? address_in(trial, value, random) : plan->placements[owner->id].address;
  }
  return NULL;
}

tn_status tn_trial_time(tn_trial *trial, const tn_choice *choice, double *out_seconds) {
  const tn_device_ops *device = trial->backend->device;
  // Enough that the graph's own launch is a small part of the time.
  size_t repeats = choice->seconds < 20e-6 ? 12 : choice->seconds < 100e-6 ? 4 : 2;
  void *graph;
  tn_job job;
  TN_TRY(make_job(trial, choice, &job));
  TN_TRY(device->graph_create(&graph));
  tn_status status = NULL;
  job.follows = 1;
  for (job.position = 0; job.position < repeats && !status; job.position++)
    status = device->graph_add(graph, &job);
  if (!status) status = tn_time_graph(trial->backend, graph, 3, out_seconds);
  if (!status) *out_seconds /= (double)repeats;
  device->graph_destroy(graph);
  return status;
}

static double distance(const tn_view *got, const tn_view *want, int64_t offset) {
  double wanted = tn_load_real(want, offset);
  bool counts = !isfinite(wanted) || is_comparable((tn_type)got->type, wanted);
  return counts ? tn_distance(got, want, offset) : 0;
}

static void compare(const tn_trial *trial, const tn_view *got, tn_verdict *verdict) {
  const tn_view *want = &trial->reference.args.out;
  double squares = 0;
  for (int64_t i = 0; i < trial->samples; i++) {
    double error = distance(got, want, trial->offsets[i]);
    if (error == 0) continue;
    double relative = isinf(error)
                          ? error
                          : error / (fabs(tn_load_real(want, trial->offsets[i])) + trial->typical);
    if (relative > verdict->worst) verdict->worst = relative;
    squares += error * error;
  }
  if (squares > 0) verdict->overall = sqrt(squares / (double)trial->samples) / trial->typical;
}

// Puts an operand there if a plan might, and otherwise poison.
static tn_status fill_output(tn_trial *trial, tn_job *job) {
  TN_TRY(tn_mirror_poison(&trial->output, trial->backend));
  for (int i = 0; i < job->site.node->input_count; i++) {
    if (!tn_site_can_overwrite(&job->site, i)) continue;
    memcpy(trial->output.host, trial->inputs[i].host, trial->output.bytes);
    tn_call_input(&job->call, i)->data = trial->output.device;
    return tn_mirror_send(&trial->output, trial->backend);
  }
  return NULL;
}

static uint64_t hash_neighbours(const tn_trial *trial) {
  size_t id = tn_node_output(node_of(trial))->id;
  const tn_slot *slot = &schedule_of(trial)->slots.items[id];
  return tn_hash_neighbours(trial->output.host, &slot->format, &trial->plan->infos[id],
                            slot->offset);
}

tn_status tn_trial_check(tn_trial *trial, const tn_choice *choice, tn_verdict *out_verdict) {
  const tn_backend *backend = trial->backend;
  *out_verdict = (tn_verdict){0};
  tn_job job;
  TN_TRY(make_job(trial, choice, &job));
  TN_TRY(fill_output(trial, &job));
  uint64_t neighbours = hash_neighbours(trial);
  TN_TRY(tn_mirror_poison(&trial->workspace, backend));
  TN_TRY(backend->launch(&job, backend->stream));
  TN_TRY(tn_mirror_fetch(&trial->output, backend, &out_verdict->wrote_outside));
  TN_TRY(tn_mirror_fetch(&trial->workspace, backend, &out_verdict->wrote_outside));
  out_verdict->wrote_outside |= hash_neighbours(trial) != neighbours;
  tn_view got = job.call.args.out;
  got.data = address_in(trial, tn_node_output(job.site.node), trial->output.host);
  compare(trial, &got, out_verdict);
  return NULL;
}
