#include "backends/cuda/pooling.h"

tn_sums tn_sums_of(int64_t images, int64_t per_image, int64_t terms, int threads) {
  // A step of a team's shuffles takes as long as a few terms.
  enum { LEAST_TERMS = 2, WARP_BITS = 5 };
  int64_t count = images * per_image, most = tn_min(threads / count, terms / LEAST_TERMS);
  uint32_t bits = 0;
  while (bits < WARP_BITS && 2 << bits <= most) bits++;
  return (tn_sums){tn_divisor_of(per_image), (uint32_t)count, (uint32_t)terms, bits};
}

double tn_sums_instructions(const tn_sums *sums, int threads, double term) {
  int64_t team = 1 << sums->team_bits, rounds = tn_ceil_div(sums->count * team, threads);
  return (double)rounds *
         (30 + 6 * sums->team_bits + term * (double)tn_ceil_div(sums->terms, team));
}

bool tn_pooling_of(const tn_view *image, const int *options, tn_pooling *out_pooling) {
  int64_t channels = image->dims[1], pixels = tn_view_count(image) / (image->dims[0] * channels);
  int64_t octets = tn_ceil_div(tn_ceil_div(channels, TN_OCTET), options[TN_POOL_SLICES]);
  int64_t group = options[TN_POOL_GROUP], part = tn_ceil_div(pixels, options[TN_POOL_PARTS]);
  int64_t lanes = tn_min(options[TN_POOL_BLOCK] / (group * octets), part);
  if (!lanes) return false;
  *out_pooling =
      (tn_pooling){.x = image->data,
                   .pitch = (uint32_t)tn_view_row_pitch(image, 1),
                   .images = (uint32_t)image->dims[0],
                   .channels = (uint32_t)channels,
                   .pixels = (uint32_t)pixels,
                   .slices = tn_divisor_of(options[TN_POOL_SLICES]),
                   .parts = tn_divisor_of(options[TN_POOL_PARTS]),
                   .group = (uint32_t)group,
                   .part_pixels = (uint32_t)part,
                   .octets = tn_divisor_of(octets),
                   .lane_threads = tn_divisor_of(group * octets),
                   // An odd number of chunks, which spreads a team's reads over the banks.
                   .lane_floats = (uint32_t)(group * octets * TN_OCTET + 4),
                   .totals = tn_sums_of(group, octets * TN_OCTET, lanes, options[TN_POOL_BLOCK])};
  return true;
}

tn_effort tn_pooling_effort(const tn_pooling *p, const tn_view *image, int threads) {
  enum { SECTOR = 32, IN_FLIGHT = 128, PER_LOAD = 24 };
  int64_t size = (int64_t)tn_type_size((tn_type)image->type), octet = TN_OCTET * size;
  int64_t loads = tn_ceil_div(p->part_pixels, p->totals.terms), stretch = p->octets.divisor * octet;
  double waste = p->slices.divisor > 1 ? 1 + (double)SECTOR / 2 / (double)stretch : 1;
  return (tn_effort){
      .blocks = tn_ceil_div(p->images, p->group) * p->slices.divisor * p->parts.divisor,
      .shared_bytes = (int64_t)sizeof(float) * p->totals.terms * p->lane_floats,
      .threads = threads,
      .registers = 64,
      .instructions =
          (double)(40 + PER_LOAD * loads) + tn_sums_instructions(&p->totals, threads, 5),
      .round_trips = (double)tn_ceil_div(loads * octet, IN_FLIGHT),
      .bytes = (double)(tn_view_count(image) * size) * waste};
}

void tn_pooling_describe(const tn_choice *choice, tn_phrase *phrase) {
  const int *options = choice->options;
  tn_phrase_add(phrase, " slices%d parts%d images%d threads%d", options[TN_POOL_SLICES],
                options[TN_POOL_PARTS], options[TN_POOL_GROUP], options[TN_POOL_BLOCK]);
}
