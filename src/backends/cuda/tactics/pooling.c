#include "backends/cuda/tactics/pooling.h"

tn_sums tn_sums_of(int64_t images, int64_t per_image, int64_t terms, bool is_weighted,
                   int threads) {
  // A thread reads a few terms at once, in the time that one step of a team's shuffles takes.
  enum { WARP_BITS = 5 };
  int64_t count = images * per_image, at_once = is_weighted ? 3 : 8;
  uint32_t bits = 0;
  while (bits < WARP_BITS && count << (bits + 1) <= threads && at_once << bits < terms) bits++;
  return (tn_sums){tn_divisor_of(per_image), (uint32_t)count, (uint32_t)terms, bits};
}

double tn_sums_instructions(const tn_sums *sums, int threads) {
  int64_t team = 1 << sums->team_bits, rounds = tn_ceil_div(sums->count * team, threads);
  int64_t terms = tn_ceil_div(sums->terms, team);
  int64_t reading =
      sums->weights.term_step ? 80 * tn_ceil_div(terms, 3) : 45 * tn_ceil_div(terms, 8);
  return (double)(rounds * (50 + 8 * (int64_t)sums->team_bits + reading) - 30);
}

bool tn_pooling_of(const tn_view *image, const int *options, tn_pooling *out_pooling) {
  int64_t channels = image->dims[1], pixels = tn_view_count(image) / (image->dims[0] * channels);
  int64_t octets = tn_ceil_div(tn_ceil_div(channels, TN_OCTET), options[TN_POOL_SLICES]);
  int64_t group = options[TN_POOL_GROUP], part = tn_ceil_div(pixels, options[TN_POOL_PARTS]);
  int64_t lanes = tn_min(options[TN_POOL_BLOCK] / (group * octets), part);
  if (!lanes) return false;
  *out_pooling = (tn_pooling){
      .x = image->data,
      .pitch = (uint32_t)tn_view_row_pitch(image, 1),
      .images = (uint32_t)image->dims[0],
      .channels = (uint32_t)channels,
      .pixels = (uint32_t)pixels,
      .scale = 1 / (float)pixels,
      .slices = tn_divisor_of(options[TN_POOL_SLICES]),
      .parts = tn_divisor_of(options[TN_POOL_PARTS]),
      .group = (uint32_t)group,
      .part_pixels = (uint32_t)part,
      .octets = tn_divisor_of(octets),
      .lane_threads = tn_divisor_of(group * octets),
      .totals = tn_sums_of(group, octets * TN_OCTET, lanes, false, options[TN_POOL_BLOCK])};
  // A lane's results take an odd number of chunks, which spreads a team's reads over the banks.
  uint32_t slice = (uint32_t)((size_t)octets * TN_OCTET * sizeof(float));
  out_pooling->totals.values =
      (tn_terms){0, slice, sizeof(float), (uint32_t)group * slice + TN_CHUNK_BYTES};
  return true;
}

tn_effort tn_pooling_effort(const tn_pooling *p, const tn_view *image, int threads) {
  enum { SECTOR = 32, IN_FLIGHT = 128, PER_LOAD = 24 };
  int64_t size = (int64_t)tn_type_size((tn_type)image->type), octet = TN_OCTET * size;
  int64_t loads = tn_ceil_div(p->part_pixels, p->totals.terms), stretch = p->octets.divisor * octet;
  double waste = p->slices.divisor > 1 ? 1 + (double)SECTOR / 2 / (double)stretch : 1;
  return (tn_effort){
      .blocks = tn_ceil_div(p->images, p->group) * p->slices.divisor * p->parts.divisor,
      .shared_bytes = (int64_t)p->totals.terms * p->totals.values.term_step,
      .threads = threads,
      .registers = 80,
      .instructions = (double)(40 + PER_LOAD * loads) + tn_sums_instructions(&p->totals, threads),
      .round_trips = (double)tn_ceil_div(loads * octet, IN_FLIGHT),
      .bytes = (double)(tn_view_count(image) * size) * waste};
}

void tn_pooling_describe(const tn_choice *choice, tn_phrase *phrase) {
  const int *options = choice->options;
  tn_phrase_add(phrase, " slices%d parts%d images%d threads%d", options[TN_POOL_SLICES],
                options[TN_POOL_PARTS], options[TN_POOL_GROUP], options[TN_POOL_BLOCK]);
}
