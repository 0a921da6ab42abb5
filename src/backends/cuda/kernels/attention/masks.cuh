// Applies the masks to a warp's scores, and scales both to be exponents of 2. Of each 8 keys a lane
// has two adjacent ones, for two queries 8 apart.
#pragma once

enum MaskKind { ADDS, HIDES_ZERO, HIDES_NONZERO, HIDES_FUTURE };

constexpr float TO_EXPONENT = 1.44269504f;

// Float32's lowest value would overflow. It stays finite, and so does a sum of all the masks.
DEVICE float as_exponent(float x, float factor) {
  float bounded = fmaxf(x * (factor * TO_EXPONENT), -0x1p126f);
  return x == -__uint_as_float(0x7f800000) ? x : bounded;
}

// Where a step is: its first query and key, and how far that key is from the warp's first.
struct Corner {
  int query, key, offset;
};

// A list of masks, as nested types. This is its end.
struct NoMask {
  static constexpr int COUNT = 0;
  __device__ NoMask(const Params &, u32, int) {}
  __device__ void fetch(int) {}
  template <int TILES>
  __device__ void apply(float (&)[SLABS][TILES][4], Corner, float) const {}
};

template <MaskKind KIND, int TYPE, bool IS_PER_KEY, typename Rest>
struct Mask {
  static constexpr int COUNT = 1 + Rest::COUNT;
  const Params &p;
  const tn_head_access &input;
  u32 start;
  float held[2];  // If it is the same for all queries: of two of the warp's keys.
  Rest rest;

  __device__ __forceinline__ Mask(const Params &p, u32 head, int index)
      : p(p),
        input(p.inputs[index]),
        start(KIND == HIDES_FUTURE ? 0 : matrix_start(input, head)),
        rest(p, head, index + 1) {}

  __device__ __forceinline__ float load(int query, int key) const {
    return tn_get_real(TYPE, input.data,
                       start + min(query, p.queries - 1) * input.token_stride +
                           min(key, p.keys - 1) * input.column_stride);
  }

  // Call it ahead of a wait for the keys, which then hides this one.
  __device__ __forceinline__ void fetch(int first_key) {
    UNROLL for (int i = 0; IS_PER_KEY && i < 2; i++) held[i] =
        load(0, first_key + threadIdx.x % 32 * 2 + i);
    rest.fetch(first_key);
  }

  __device__ __forceinline__ float prepared(float element) const {
    return KIND == ADDS ? as_exponent(element, input.number) : element;
  }

  template <int TILES>
  __device__ __forceinline__ void apply(float (&s)[SLABS][TILES][4], Corner at,
                                        float factor) const {
    int lane = threadIdx.x % 32;
    float fill = as_exponent(input.number, 1), own[2];
    UNROLL for (int i = 0; IS_PER_KEY && i < 2; i++) own[i] = prepared(held[i]);
    UNROLL for (int i = 0; i < 2 * TILES; i++) {
      int column = i / 2 * 8 + lane % 4 * 2 + i % 2, key = at.key + column;
      float element = IS_PER_KEY ? __shfl_sync(~0u, own[i % 2], (at.offset + column) / 2) : 0;
      UNROLL for (int row = 0; row < 2 * SLABS; row++) {
        int query = at.query + 8 * row + lane / 4;
        if (!IS_PER_KEY && KIND != HIDES_FUTURE) element = prepared(load(query, key));
        bool hides = KIND == HIDES_FUTURE ? key > query : (element == 0) == (KIND == HIDES_ZERO);
        float &score = s[row / 2][i / 2][row % 2 * 2 + i % 2];
        score = KIND == ADDS ? fmaf(score, factor, element) : hides ? fill : score * factor;
      }
    }
    rest.apply(s, at, 1);
  }
};
