#include "plan/audit.h"

#include "base/hash.h"
#include "passes/keep.h"
#include "plan/compare.h"
#include "plan/mirror.h"

// Of a step's own error, where it rounds to 11 bits or fewer and where it does not; and of all the
// error in a result.
static const double ROUNDED_LIMIT = 1e-2, EXACT_LIMIT = 1e-3, RESULT_LIMIT = 5e-2;

// A block of memory, by its owner, from when it is first written until it is last read.
typedef struct {
  tn_mirror actual;
  uint64_t hash;    // Of that.
  char *reference;  // NULL for an input, which is its own.
  size_t reads;     // Still to come.
  bool is_blamed;
} tensor;

typedef struct {
  tn_audit *audit;
  const tn_plan *plan;
  const tn_schedule *schedule;
  const tn_backend *backend;
  const tn_addresses *addresses;
  tensor *tensors;  // By value id.
  // The first step whose error is beyond RESULT_LIMIT, and whether an output's is.
  size_t first_far;
  bool ends_far;
} pass;

typedef enum { ON_DEVICE, ON_HOST, IN_REFERENCE } side;

static tensor *tensor_of(const pass *p, const tn_value *value) {
  return &p->tensors[tn_schedule_owner(p->schedule, value)->owner->id];
}

static tn_reading *reading_of(const pass *p, size_t step) {
  return &p->audit->readings[p->plan->executable->first_step + step];
}

static tn_rows rows_of(const pass *p, const tn_value *value) {
  return tn_format_rows(tn_schedule_format(p->schedule, value), &p->plan->infos[value->id]);
}

static size_t bytes_of(const pass *p, const tn_value *value, tn_type type) {
  tn_rows rows = rows_of(p, value);
  return (size_t)(rows.count * rows.pitch) * tn_type_size(type);
}

static void point(const pass *p, const tn_value *value, side where, tn_view *view) {
  const tensor *t = tensor_of(p, value);
  size_t id = (size_t)(t - p->tensors);
  if (!t->actual.host) {
    view->data =
        where == ON_DEVICE ? p->plan->placements[id].address : p->plan->infos[id].constant->data;
  } else if (where == IN_REFERENCE && t->reference) {
    view->data = t->reference;
    view->type = (int)tn_type_widened((tn_type)view->type);
  } else {
    view->data = where == ON_DEVICE ? t->actual.device : t->actual.host;
  }
  view->data = tn_schedule_address(p->schedule, value, (tn_type)view->type, view->data);
}

// Gives a call that has no addresses those of one side.
static void point_call(const pass *p, const tn_node *node, side where, tn_call *call) {
  for (int i = 0; i < node->input_count; i++)
    if (tn_node_reads(node, i)) point(p, node->inputs[i].value, where, tn_call_input(call, i));
  point(p, tn_node_output(node), where, &call->args.out);
}

static tn_status take_inputs(const pass *p) {
  for (size_t i = 0; i < p->schedule->graph->inputs.count; i++) {
    const tn_value *input = p->schedule->graph->inputs.items[i];
    tensor *t = tensor_of(p, input);
    if (!t->reads) continue;
    size_t bytes = bytes_of(p, input, input->info.type);
    TN_TRY(tn_mirror_init(&t->actual, p->backend, bytes));
    TN_TRY(tn_backend_copy(p->backend, t->actual.host, p->addresses->inputs[i], bytes));
    t->hash = tn_hash(0, t->actual.host, bytes);
    TN_TRY(tn_mirror_send(&t->actual, p->backend));
  }
  return NULL;
}

static tn_status fetch(const pass *p, const tn_node *node, bool *wrote_outside) {
  for (int i = -1; i < node->input_count; i++) {
    if (i >= 0 && !tn_node_reads(node, i)) continue;
    tensor *t = tensor_of(p, i < 0 ? tn_node_output(node) : node->inputs[i].value);
    if (!t->actual.host) continue;
    TN_TRY(tn_mirror_fetch(&t->actual, p->backend, wrote_outside));
    uint64_t hash = tn_hash(0, t->actual.host, t->actual.bytes);
    *wrote_outside |= i >= 0 && hash != t->hash;
    t->hash = hash;
  }
  return NULL;
}

static uint64_t hash_neighbours(const pass *p, const tn_value *value) {
  const tn_slot *slot = &p->schedule->slots.items[value->id];
  return tn_hash_neighbours(tensor_of(p, value)->actual.host, &slot->format,
                            &p->plan->infos[value->id], slot->offset);
}

static tn_status make_room(const pass *p, const tn_value *output) {
  tensor *t = tensor_of(p, output);
  tn_type type = tn_schedule_format(p->schedule, output)->type;
  if (t->actual.host) return NULL;
  TN_TRY(TN_ALLOC(t->reference, bytes_of(p, output, tn_type_widened(type))));
  TN_TRY(tn_mirror_init(&t->actual, p->backend, bytes_of(p, output, type)));
  return tn_mirror_send(&t->actual, p->backend);
}

static tn_status launch(const pass *p, tn_job *job, bool *wrote_outside) {
  const tn_value *output = tn_node_output(job->site.node);
  tn_mirror workspace = {0};
  tn_status status = NULL;
  TN_TRY(make_room(p, output));
  uint64_t neighbours = hash_neighbours(p, output);
  TN_TRY_GOTO(status, done, tn_mirror_init(&workspace, p->backend, job->choice.workspace));
  TN_TRY_GOTO(status, done, tn_mirror_send(&workspace, p->backend));
  point_call(p, job->site.node, ON_DEVICE, &job->call);
  job->workspace = workspace.device;
  job->call.args.reporter.fault = p->addresses->fault;
  TN_TRY_GOTO(status, done, p->backend->launch(job, p->backend->stream));
  TN_TRY_GOTO(status, done, tn_mirror_fetch(&workspace, p->backend, wrote_outside));
  status = fetch(p, job->site.node, wrote_outside);
  *wrote_outside |= hash_neighbours(p, output) != neighbours;
done:
  tn_mirror_clear(&workspace, p->backend);
  return status;
}

// What the portable kernel makes of one side's inputs.
typedef struct {
  double error, largest;
  bool exceeds_float16;  // In a value that the step stores, or multiplies, as float16.
  bool has_infinity;     // In a result that is stored as float16, perhaps from a value on the way.
} outcome;

// Leaves the result in the output's `reference`.
static outcome recompute(const pass *p, size_t step, side inputs) {
  const tn_node *node = p->schedule->steps.items[step];
  const tn_value *output = tn_node_output(node);
  tn_fault ignored = {0};
  tn_call call;
  tn_plan_call(p->plan, step, NULL, &call);
  const tn_view *in = call.args.in;
  // A Stem rounds its picture, and what it pools, however they are stored.
  bool rounds_all = node->op == &tn_op_stem;
  bool multiplies_halves = rounds_all || (tn_node_is_product(node) && in[0].type == TN_FLOAT16);
  tn_view got = call.args.out, *want = &call.args.out;
  point(p, output, ON_HOST, &got);
  point_call(p, node, inputs, &call);
  point(p, output, IN_REFERENCE, want);
  call.args.reporter.fault = &ignored;
  tn_call_run(&call, p->backend->pool);

  // The mean of centred values is nothing but rounding, and no measure of its own error.
  bool cancels =
      TN_OP_IS(node->op, &tn_op_reduce_mean, &tn_op_reduce_sum, &tn_op_global_average_pool);
  double least = cancels ? 1e-3 * tn_largest(&in[0], rows_of(p, tn_node_input(node, 0))) : 0;
  outcome o = {tn_relative_error(&got, want, rows_of(p, output), least),
               tn_largest(want, rows_of(p, output))};
  double rounded = got.type == TN_FLOAT16 || rounds_all ? o.largest : 0;
  for (int i = rounds_all ? 0 : 1; multiplies_halves && i < 2; i++)
    rounded = fmax(rounded, tn_largest(&in[i], rows_of(p, tn_node_input(node, i))));
  o.exceeds_float16 = rounded > TN_SAFE_IN_FLOAT16;
  o.has_infinity = got.type == TN_FLOAT16 && tn_has_infinity(&got, rows_of(p, output));
  return o;
}

static bool is_narrow(tn_type type) { return tn_type_widened(type) != type; }

// Whether keeping the step in float32 would make it round less. An output keeps its type.
static bool can_be_kept(const pass *p, const tn_job *job) {
  const tn_node *node = job->site.node;
  bool is_output = tn_schedule_owner(p->schedule, tn_node_output(node))->home == TN_IN_OUTPUT;
  if (is_narrow((tn_type)job->call.args.out.type)) return !is_output;
  return tn_node_is_product(node) &&
         (is_narrow((tn_type)job->call.args.in[0].type) ||
          (p->backend->device && job->site.precision != TN_PRECISION_FP32));
}

static tn_problem problem_of(const pass *p, const tn_job *job, outcome own) {
  bool rounds = is_narrow((tn_type)job->call.args.out.type) || can_be_kept(p, job);
  if (own.error <= (rounds ? ROUNDED_LIMIT : EXACT_LIMIT)) return TN_NO_PROBLEM;
  return isinf(own.error) && (own.exceeds_float16 || own.has_infinity) ? TN_OVERFLOWS : TN_DRIFTS;
}

static void judge(pass *p, const tn_job *job, bool wrote_outside) {
  const tn_value *output = tn_node_output(job->site.node);
  tn_audit *audit = p->audit;
  tensor *t = tensor_of(p, output);
  outcome own = recompute(p, job->position, ON_HOST);
  outcome all = recompute(p, job->position, IN_REFERENCE);
  tn_problem problem = audit->problem  ? TN_NO_PROBLEM
                       : wrote_outside ? TN_WRITES_OUTSIDE
                                       : problem_of(p, job, own);
  tn_reading *r = reading_of(p, job->position);
  if (problem || !r->has_run || (!audit->problem && own.error > r->own_error))
    *r = (tn_reading){true,      job->choice, tn_plan_shape(p->plan, output),
                      own.error, all.error,   all.largest};
  if (problem) *audit = (tn_audit){audit->readings, problem, r};
  bool is_by_rounding = problem == TN_OVERFLOWS || (problem == TN_DRIFTS && isfinite(own.error));
  r->needs_float32 |=
      (is_by_rounding || (audit->problem && all.exceeds_float16)) && can_be_kept(p, job);

  if (!tn_is_real(output->info.type)) {
    if (!audit->problem) memcpy(t->reference, t->actual.host, t->actual.bytes);
  } else if (all.error > RESULT_LIMIT) {
    if (job->position < p->first_far) p->first_far = job->position;
    p->ends_far |= tn_schedule_owner(p->schedule, output)->home == TN_IN_OUTPUT;
  }
}

static void let_go(const pass *p, tensor *t) {
  tn_mirror_clear(&t->actual, p->backend);
  tn_free(t->reference);
  t->reference = NULL;
}

static tn_status run_step(pass *p, size_t step) {
  const tn_node *node = p->schedule->steps.items[step];
  bool wrote_outside = false;
  tn_job job;
  tn_plan_job(p->plan, step, NULL, &job);
  TN_TRY(launch(p, &job, &wrote_outside));
  // A bad index that comes of an overflow must not hide it.
  if (p->audit->problem) *p->addresses->fault = (tn_fault){0};
  if (p->addresses->fault->kind) return NULL;
  judge(p, &job, wrote_outside);
  for (int i = 0; i < node->input_count; i++) {
    if (!tn_node_reads(node, i)) continue;
    tensor *t = tensor_of(p, node->inputs[i].value);
    if (!--t->reads) let_go(p, t);
  }
  return NULL;
}

// The rounding that a step magnifies is most likely that of its own inputs.
static void blame_inheritance(const pass *p) {
  const tn_node *node = p->schedule->steps.items[p->first_far];
  p->audit->problem = TN_INHERITS_DRIFT;
  p->audit->culprit = reading_of(p, p->first_far);
  for (int i = 0; i < node->input_count; i++) {
    if (!tn_node_reads(node, i)) continue;
    const tn_slot *owner = tn_schedule_owner(p->schedule, node->inputs[i].value);
    if (owner->home == TN_IN_ARENA && is_narrow(owner->format.type))
      tensor_of(p, owner->owner)->is_blamed = true;
  }
  for (size_t step = 0; step < p->first_far; step++)
    reading_of(p, step)->needs_float32 |=
        tensor_of(p, tn_node_output(p->schedule->steps.items[step]))->is_blamed;
}

static tn_status give_outputs(const pass *p) {
  for (size_t i = 0; i < p->schedule->graph->outputs.count; i++) {
    const tn_value *output = p->schedule->graph->outputs.items[i];
    const tensor *t = tensor_of(p, output);
    tn_type type = output->info.type;
    const char *from = p->audit->problem && !is_narrow(type) ? t->reference : t->actual.host;
    TN_TRY(tn_backend_copy(p->backend, p->addresses->outputs[i], from, t->actual.bytes));
  }
  return NULL;
}

static void count_reads(const pass *p) {
  const tn_schedule *schedule = p->schedule;
  for (size_t step = 0; step < schedule->steps.count; step++) {
    const tn_node *node = schedule->steps.items[step];
    for (int i = 0; i < node->input_count; i++)
      if (tn_node_reads(node, i)) tensor_of(p, node->inputs[i].value)->reads++;
  }
  for (size_t i = 0; i < schedule->graph->outputs.count; i++)
    tensor_of(p, schedule->graph->outputs.items[i])->reads++;
}

// A fault is left for the caller to find, as after any run.
static tn_status run_steps(pass *p) {
  const tn_fault *fault = p->addresses->fault;
  count_reads(p);
  TN_TRY(take_inputs(p));
  for (size_t step = 0; step < p->schedule->steps.count && !fault->kind; step++)
    TN_TRY(run_step(p, step));
  if (fault->kind) return NULL;
  if (p->ends_far && !p->audit->problem) blame_inheritance(p);
  return give_outputs(p);
}

tn_status tn_audit_run(tn_audit *audit, const tn_plan *plan, const tn_addresses *addresses,
                       void *stream) {
  pass p = {audit,
            plan,
            plan->executable->schedule,
            plan->executable->backend,
            addresses,
            .first_far = SIZE_MAX};
  if (p.backend->device) TN_TRY(p.backend->device->stream_wait(stream));
  TN_TRY(TN_ALLOC(p.tensors, p.schedule->slots.count));
  tn_status status = run_steps(&p);
  for (size_t id = 0; id < p.schedule->slots.count; id++) let_go(&p, &p.tensors[id]);
  tn_free(p.tensors);
  return status;
}
