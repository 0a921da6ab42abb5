// A tactic is one way to compute a kind of step. It has variants, each a kernel of its own, and
// each variant may be launched with several options. Together those make a choice.
#pragma once

#include "plan/schedule.h"

typedef struct tn_backend tn_backend;
typedef struct tn_tactic tn_tactic;

// A step, before its shapes are known.
typedef struct {
  const tn_backend *backend;
  const tn_schedule *schedule;
  const tn_node *node;
  tn_precision precision;
} tn_site;

static inline const tn_format *tn_site_format(const tn_site *site, const tn_value *value) {
  return tn_schedule_format(site->schedule, value);
}

enum { TN_CHOICE_OPTIONS = 4 };

typedef struct {
  const tn_tactic *tactic;
  int variant;
  int options[TN_CHOICE_OPTIONS];
  size_t workspace;  // Scratch bytes.
  double seconds;    // The cost model's guess. Only its order among a step's choices matters.
} tn_choice;

typedef struct {
  TN_LIST(tn_choice) list;
  tn_status failure;
} tn_choices;

static inline void tn_choices_add(tn_choices *choices, tn_choice choice) {
  if (!choices->failure) choices->failure = TN_PUSH(choices->list, choice);
}

typedef enum {
  TN_UNFIT = 0,
  TN_FITS,
  // Also compiled into an engine with dynamic shapes when no tuned shape chose it, so that the
  // other shapes have fast kernels too.
  TN_FITS_ANY_SHAPE,
} tn_fit;

// A back end embeds this as the first member of a struct that says how to run it.
struct tn_tactic {
  const char *name;
  int variant_count;
  tn_fit (*fit)(const tn_site *site, int variant);
  // Adds the ways of launching a variant that are legal for these shapes and might be the fastest.
  // The call has no addresses. NULL: there is one way, with the cost `seconds`.
  void (*propose)(const tn_site *site, const tn_call *call, tn_choice choice, tn_choices *choices);
  double seconds;
  // Optional: words for the variant and the options.
  void (*describe)(const tn_choice *choice, tn_phrase *phrase);

  // Optional: rearranges the constant inputs after the first, for all variants and shapes. Unless
  // the size is 0, those inputs do not reach the device in any other form. `packed` is zeroed.
  size_t (*packed_size)(const tn_tactic *tactic, const tn_site *site);
  void (*pack)(const tn_tactic *tactic, const tn_site *site, void *packed);
};

// Some of the steps before one: bit 0 is the step just before it.
typedef uint64_t tn_earlier;
enum { TN_EARLIER_STEPS = 64 };
#define TN_ALL_EARLIER UINT64_MAX

// A step with all that it takes to launch it.
typedef struct {
  tn_site site;
  tn_call call;
  tn_choice choice;
  void *kernel;
  const void *packed;
  void *workspace;
  size_t position;     // Among the steps.
  tn_earlier follows;  // It may start once these have ended.
} tn_job;

// The `fit` of a back end's last tactic.
tn_fit tn_fits_all(const tn_site *site, int variant);

// For a job whose choice its tactic would never have proposed.
TN_FAILS tn_status tn_choice_refusal(const tn_choice *choice);
// "wgmma 64x128 split2 stages4"
tn_phrase tn_choice_phrase(const tn_choice *choice);
// The same in every process. A cache stores this, and it counts only if it is proposed again, so
// no file can ask for a launch that is not legal.
uint64_t tn_choice_id(const tn_choice *choice);
// For qsort: by their seconds, in a total order, so that every process makes the same choice.
int tn_choice_compare(const void *left, const void *right);
// Equal for steps that would be launched alike.
uint64_t tn_step_signature(const tn_site *site, const tn_call *call);
