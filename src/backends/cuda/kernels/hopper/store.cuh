// The three ways in which a finished tile leaves the registers. No store needs a
// griddepcontrol.wait of its own: each depends on loads that were issued after one.
#pragma once

// A tile is cut into pieces of one octet for each lane. A warp finishes its own, unless the sum is
// split: then the pieces are dealt round the cluster, and each block's round its warps.
constexpr int OCTETS = TileSums::OCTETS, WARP_PIECES = 2 * SLABS * OCTETS;
constexpr int BLOCK_PIECES = TEAM_WARPS * WARP_PIECES / SPLIT;
constexpr int FINISHED_PIECES = (BLOCK_PIECES + TEAM_WARPS - 1) / TEAM_WARPS;
static_assert(TEAM_WARPS * WARP_PIECES % SPLIT == 0, "pieces must deal evenly");

// The pieces that a thread finishes.
struct Finisher {
  // Where registers allow, the offsets are worked out before the tile is multiplied, and the
  // operands arrive meanwhile.
  static constexpr int ROOM = TEAMS > 1 ? 0 : GROUPS == 1 ? 8 : 4;
  static constexpr bool EARLY = OPERANDS && OPERANDS * FINISHED_PIECES <= ROOM;
  static constexpr bool LOCATES_EARLY = !STAGED && FINISHED_PIECES <= ROOM;
  static constexpr u32 NOWHERE = ~0u;
  const Params &p;
  Tile tile;
  Thread me;
  int rank;
  Operands early[EARLY ? FINISHED_PIECES : 1];
  u32 offsets[LOCATES_EARLY ? FINISHED_PIECES : 1];

  struct Place {
    u32 pixel, column;
  };

  __device__ Finisher(const Params &p, Tile tile, Thread me, int rank)
      : p(p), tile(tile), me(me), rank(rank) {
    UNROLL for (int n = 0; LOCATES_EARLY && n < FINISHED_PIECES; n++) pin(offsets[n] = locate(n));
  }

  __device__ Place place(int n) const {
    u32 piece = SPLIT > 1 ? (n * TEAM_WARPS + me.warp) * SPLIT + rank : n, i = piece % WARP_PIECES;
    Thread holder = {SPLIT > 1 ? int(piece / WARP_PIECES) : me.warp, me.lane};
    return {tile.pixel(p, holder.row(i / OCTETS / 2, i / OCTETS % 2)),
            u32(tile.output + me.column(i % OCTETS))};
  }

  __device__ u32 locate(int n) const {
    Place at = place(n);
    return is_in_output(p.epilogue, at.pixel, at.column)
               ? result_offset(p.epilogue, at.pixel, at.column)
               : NOWHERE;
  }

  // Has `finish` give the piece's values, if it is in the output.
  template <typename Finish>
  __device__ __forceinline__ void store(int n, Finish finish) const {
    u32 offset = LOCATES_EARLY ? offsets[LOCATES_EARLY ? n : 0] : locate(n);
    float v[8];
    // A few pieces are finished side by side, with no branch between them.
    if (LOCATES_EARLY) finish(v);
    if (offset == NOWHERE) return;
    if (!LOCATES_EARLY) finish(v);
    store_result_at(p.epilogue, offset, place(n).column, v);
  }

  __device__ Operands fetch(int n) const {
    return operands_near(p.epilogue, place(n).pixel, place(n).column);
  }

  __device__ void fetch_early() {
    UNROLL for (int n = 0; EARLY && n < FINISHED_PIECES; n++) early[n] = fetch(n);
  }

  __device__ void run(int n, float (&v)[8]) const {
    run_program(EARLY ? early[EARLY ? n : 0] : fetch(n), v);
  }

  // A program with operands runs on a whole slab before any of it is stored, so that their loads
  // are in flight together. Any other runs in `read`.
  __device__ void prepare(TileSums &sums, int slab) const {
    UNROLL for (int i = 0; OPERANDS && i < 2 * OCTETS; i++) {
      float v[8];
      sums.read(slab, i % 2, i / 2, v);
      run((2 * slab + i % 2) * OCTETS + i / 2, v);
      sums.write(slab, i % 2, i / 2, v);
    }
  }

  __device__ void read(TileSums &sums, int slab, int half, int octet, float (&v)[8]) const {
    sums.read(slab, half, octet, v);
    if (!OPERANDS) run_program(Operands(), v);
  }
};

// For latency.
DEVICE void store_direct(const Finisher &f, TileSums &sums) {
  UNROLL for (int slab = 0; slab < SLABS; slab++) {
    f.prepare(sums, slab);
    UNROLL for (int i = 0; i < 2 * OCTETS; i++) {
      f.store(2 * slab * OCTETS + i,
              [&](float(&v)[8]) { f.read(sums, slab, i / OCTETS, i % OCTETS, v); });
    }
  }
}

// Zeros for an octet that the whole warp has outside the output. The copy engine drops those.
DEVICE uint4 finished_octet(const Finisher &f, TileSums &sums, int slab, int half, int octet) {
  float v[8];
  if (octet % 2 && f.tile.output + 32 * octet >= f.p.epilogue.columns) return {};
  f.read(sums, slab, half, octet, v);
  return pack_octet(v);
}

// Writes a lane's part of one of a panel's rows.
DEVICE void stage_row(const Finisher &f, TileSums &sums, int slab, int half, int panel,
                      u32 buffer) {
  int row = 8 * half + f.me.lane / 4, odd = row & 1;
  if constexpr (X_TYPE == TN_FLOAT16) {
    uint4 left = finished_octet(f, sums, slab, half, 2 * panel);
    uint4 right = finished_octet(f, sums, slab, half, 2 * panel + 1);
    // Odd rows write their right side first; otherwise two neighbouring rows hit the same banks.
    shared_store(buffer + swizzled(row, 4 * odd + f.me.quad()), odd ? right : left);
    shared_store(buffer + swizzled(row, 4 * !odd + f.me.quad()), odd ? left : right);
  } else {
    float v[8];
    f.read(sums, slab, half, panel, v);
    UNROLL for (int i = 0; i < 8; i += 4) {
      shared_store(buffer + swizzled(row, 2 * f.me.quad() + i / 4),
                   {__float_as_uint(v[i]), __float_as_uint(v[i + 1]), __float_as_uint(v[i + 2]),
                    __float_as_uint(v[i + 3])});
    }
  }
}

// For throughput. Each warp owns two 16-row buffers and issues its own stores, so no warp waits
// for another.
DEVICE void store_staged(const Finisher &f, TileSums &sums, u32 buffers, u32 &spare) {
  UNROLL for (int slab = 0; slab < SLABS; slab++) {
    f.prepare(sums, slab);
    UNROLL for (int panel = 0; panel < PANELS; panel++) {
      u32 buffer = buffers + spare * WARP_PANEL_BYTES, column = f.tile.output + PANEL_WIDTH * panel;
      if (panel && column >= f.p.epilogue.columns) continue;
      spare ^= 1;
      await_stores<1>();
      __syncwarp();
      UNROLL for (int half = 0; half < 2; half++) stage_row(f, sums, slab, half, panel, buffer);
      fence_for_copies();
      __syncwarp();
      if (elect_one())
        store_matrix(f.p.staged_out, column, f.tile.position + f.me.warp_row(slab), buffer);
    }
  }
}

constexpr int PIECE_BYTES = 32 * 8 * 4;

DEVICE void add_parts(u32 first, float (&v)[8]) {
  UNROLL for (int from = 0; from < SPLIT; from++) {
    UNROLL for (int j = 0; j < 8; j += 4) {
      uint4 bits = shared_load(first + from * PIECE_BYTES + j * PIECE_BYTES / 8);
      u32 part[] = {bits.x, bits.y, bits.z, bits.w};
      UNROLL for (int i = 0; i < 4; i++) {
        v[j + i] = from ? v[j + i] + __uint_as_float(part[i]) : __uint_as_float(part[i]);
      }
    }
  }
}

// For a split sum. Every block pushes each piece to its owner, whose barrier counts the bytes: one
// hop, and no cluster-wide barrier after the math. Owners add in rank order, so results repeat bit
// for bit.
DEVICE void reduce_and_store(const Finisher &f, const Layout &shared, TileSums &sums) {
  u32 inbox = shared.scratch + 16 * f.me.lane;
  UNROLL for (int i = 0; i < WARP_PIECES; i++) {
    u32 piece = f.me.warp * WARP_PIECES + i, owner = piece % SPLIT;
    u32 to = in_block(inbox + (piece - owner + f.rank) * PIECE_BYTES, owner);
    u32 barrier = in_block(shared.partial_sums(), owner);
    float v[8];
    sums.read(i / OCTETS / 2, i / OCTETS % 2, i % OCTETS, v);
    UNROLL for (int j = 0; j < 8; j += 4) asm volatile(
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], {%1, %2, %3, %4}, "
        "[%5];" ::"r"(to + j * PIECE_BYTES / 8),
        "f"(v[j]), "f"(v[j + 1]), "f"(v[j + 2]), "f"(v[j + 3]), "r"(barrier) : "memory");
  }
  barrier_wait(shared.partial_sums(), 0);
  UNROLL for (int n = 0; n < FINISHED_PIECES; n++) {
    int owned = n * TEAM_WARPS + f.me.warp;
    if (owned >= BLOCK_PIECES) break;
    f.store(n, [&](float(&v)[8]) {
      add_parts(inbox + owned * SPLIT * PIECE_BYTES, v);
      f.run(n, v);
    });
  }
}
