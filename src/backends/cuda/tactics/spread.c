#include "backends/cuda/tactics/spread.h"

static_assert(1 << TN_SMALL_BLOCK_BITS == TN_SMALL_BLOCK, "teams divide a small block");

tn_lie tn_lie_of(const tn_site *site, const tn_value *value) {
  const tn_info *info = &value->info;
  const int *stored = tn_site_format(site, value)->order;
  tn_lie lie = {0};
  int count = 0;
  for (int i = 0; i < info->rank; i++)
    if (tn_dim_is(info->dims[stored[i]], 1)) lie.order[count++] = stored[i];
  for (int i = 0; i < info->rank; i++)
    if (!tn_dim_is(info->dims[stored[i]], 1)) lie.order[count++] = stored[i];
  lie.innermost = lie.order[info->rank - 1];
  lie.is_aligned = tn_schedule_has_rows(site->schedule, value, lie.order);
  return lie;
}

bool tn_site_has_floats(const tn_site *site, const tn_value *value) {
  return tn_type_in(tn_site_format(site, value)->type, 1 << TN_FLOAT32 | 1 << TN_FLOAT16);
}

void tn_source_begin_bare(tn_text *source) {
  tn_source_begin_tuned(source);
  tn_source_define(source, "OUTER_AXES", TN_OUTER_AXES);
  tn_source_define(source, "LANES", TN_OCTET);
  tn_source_include(source, "access.cuh");
}

void tn_source_spread(tn_text *source, const tn_site *site, bool is_aligned) {
  tn_source_define(source, "X_TYPE", tn_site_format(site, tn_node_input(site->node, 0))->type);
  tn_source_define(source, "X_ALIGNED", is_aligned);
  tn_source_include(source, "spread.cuh");
}

// No band is higher than the tensor, so the threads are fewer than 2^31 if the elements are.
tn_bands tn_bands_of(int64_t rows, int64_t pieces, int height_bits) {
  while (height_bits && (int64_t)1 << height_bits > rows) height_bits--;
  return (tn_bands){tn_divisor_of(pieces), (uint32_t)height_bits};
}

int64_t tn_bands_threads(const tn_bands *bands, int64_t rows) {
  return tn_round_up(rows, (int64_t)1 << bands->height_bits) * bands->pieces.divisor;
}

tn_teams tn_teams_of(int size_bits, bool are_items_adjacent) {
  return (tn_teams){(uint32_t)size_bits,
                    (uint32_t)(are_items_adjacent ? TN_SMALL_BLOCK_BITS - size_bits : 0)};
}

int tn_team_bits_for(int64_t terms) {
  int bits = 0;
  while (bits < TN_SMALL_BLOCK_BITS && 2 << bits < terms) bits++;
  return bits;
}

static double bytes_of(const tn_view *view) {
  return (double)tn_view_count(view) * (double)tn_type_size((tn_type)view->type);
}

double tn_streaming_seconds(const tn_call *call) {
  const tn_view *x = call->args.input_count ? &call->args.in[0] : &call->operands[0];
  double read = call->op == &tn_op_gather ? bytes_of(&call->args.out) : bytes_of(x);
  return 1e-6 + (read + bytes_of(&call->args.out)) / 2.8e12;
}

double tn_waiting_seconds(const tn_site *site, int64_t blocks, double trips) {
  enum { RESIDENT_BLOCKS = 6 };
  double waves = (double)blocks / (RESIDENT_BLOCKS * tn_gpu_of(site->backend)->multiprocessors);
  return 0.4e-6 * trips * fmax(waves, 1);
}
