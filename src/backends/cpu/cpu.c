#include "backends/cpu/cpu.h"

#include <stdio.h>

#include "backends/cpu/tactics/tactics.h"

// Here, and not among the kernels, where the compiler may use the instructions that they ask about.
bool tn_cpu_has_baseline(void) { return true; }

#if defined(__x86_64__)
bool tn_cpu_has_avx2(void) {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}
bool tn_cpu_has_avx512(void) {
#ifdef TN_IMITATE_AVX512
  return true;
#else
  return tn_cpu_has_avx2() && __builtin_cpu_supports("avx512f");
#endif
}
static const tn_isa *const isas[] = {&tn_isa_avx512, &tn_isa_avx2, &tn_isa_baseline};
#else
static const tn_isa *const isas[] = {&tn_isa_baseline};
#endif

const tn_isa *tn_cpu_isa(size_t n) {
  for (size_t i = 0; i < TN_COUNT(isas); i++)
    if (isas[i]->is_available() && !n--) return isas[i];
  return NULL;
}

const char *tn_cpu_vectors(void) { return tn_cpu_isa(0)->name; }

static void run_portable(const tn_job *job) { tn_call_run(&job->call, job->site.backend->pool); }

static const tn_cpu_tactic portable = {
    {.name = "portable", .variant_count = 1, .fit = tn_fits_all, .seconds = INFINITY},
    run_portable};

#define ADDRESS(id) &tn_cpu_##id,
static const tn_cpu_tactic *const templates[] = {TN_CPU_TACTICS(ADDRESS)};
enum { MOST_VECTORISED = TN_COUNT(templates) * TN_COUNT(isas) };

typedef struct {
  tn_backend base;
  tn_cpu_tactic vectorised[MOST_VECTORISED];
  char names[MOST_VECTORISED][32];
  const tn_tactic *tactics[MOST_VECTORISED + 1];
} cpu_backend;

static tn_policy policy(const tn_backend *backend, tn_precision precision) {
  (void)backend;
  (void)precision;
  return (tn_policy){.abilities = {.merges = TN_MERGES_SIMPLE, .float32_as = TN_FLOAT32},
                     .float16_as = TN_FLOAT32};
}

static tn_status launch(const tn_job *job, void *stream) {
  (void)stream;
  ((const tn_cpu_tactic *)job->choice.tactic)->run(job);
  return NULL;
}

static void destroy(tn_backend *backend) {
  tn_pool_destroy(backend->pool);
  tn_free(backend);
}

static void add_tactic(cpu_backend *cpu, const tn_cpu_tactic *template, const tn_isa *isa) {
  size_t n = cpu->base.tactic_count++;
  tn_cpu_tactic *tactic = &cpu->vectorised[n];
  snprintf(cpu->names[n], sizeof cpu->names[n], "%s-%s", template->base.name, isa->name);
  *tactic = *template;
  tactic->isa = isa;
  tactic->base.name = cpu->names[n];
  tactic->base.seconds = 1.0 / isa->lanes;
  cpu->tactics[n] = &tactic->base;
}

tn_status tn_cpu_open(int threads, tn_backend **out_backend) {
  cpu_backend *cpu;
  *out_backend = NULL;
  TN_TRY(TN_ALLOC(cpu, 1));
  cpu->base = (tn_backend){.name = "cpu",
                           .tactics = cpu->tactics,
                           .policy = policy,
                           .launch = launch,
                           .destroy = destroy};
  snprintf(cpu->base.model, sizeof cpu->base.model, "CPU with %s vectors", tn_cpu_vectors());
  for (size_t n = 0; tn_cpu_isa(n); n++)
    for (size_t i = 0; i < TN_COUNT(templates); i++) add_tactic(cpu, templates[i], tn_cpu_isa(n));
  cpu->tactics[cpu->base.tactic_count++] = &portable.base;
  tn_status status = tn_pool_create(threads, &cpu->base.pool);
  if (status) destroy(&cpu->base);
  *out_backend = status ? NULL : &cpu->base;
  return status;
}
