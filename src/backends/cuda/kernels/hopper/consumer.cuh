// The warpgroups that multiply out of the ring.
#pragma once

DEVICE void load_panel_octet(u32 panel, int row, int index, float (&v)[8]) {
  if (X_TYPE == TN_FLOAT16) return unpack_octet(shared_load(panel + swizzled(row, index)), v);
  UNROLL for (int i = 0; i < 8; i += 4) {
    uint4 bits = shared_load(panel + swizzled(row, 2 * index + i / 4));
    v[i] = __uint_as_float(bits.x), v[i + 1] = __uint_as_float(bits.y);
    v[i + 2] = __uint_as_float(bits.z), v[i + 3] = __uint_as_float(bits.w);
  }
}

// Like the bias, the residual starts the sum, so that little is left to do after the last wgmma.
DEVICE void add_residual_panel(TileSums &sums, int panel, u32 from, Thread me) {
  constexpr int HELD = PANEL_WIDTH / 32;
  UNROLL for (int octet = HELD * panel; octet < min(HELD * (panel + 1), sums.OCTETS); octet++) {
    UNROLL for (int row = 0; row < 2 * SLABS; row++) {
      float v[8];
      load_panel_octet(from, me.row(row / 2, row % 2), octet % HELD * 4 + me.quad(), v);
      UNROLL for (int i = 0; i < 8; i++) sums.at(row / 2, row % 2, octet, i) += v[i];
    }
  }
}

// Teams must enter the ring in order: a barrier's parity cannot tell one lap from the next but one.
DEVICE void await_turn(int team) {
  asm volatile("bar.sync %0, %1;" ::"r"(1 + team), "n"(THREADS - 32) : "memory");
}
DEVICE void give_turn(int team) {
  asm volatile("bar.arrive %0, %1;" ::"r"(1 + team), "n"(THREADS - 32) : "memory");
}

// A team's way through the ring. A warp does nothing else while it issues wgmmas, and the tensor
// cores idle while it does anything else, so the loops here keep as little as they can between
// them. Neither is a `for`: given a path that skips the loop, ptxas serializes every wgmma (C7515).
struct Multiplier {
  const Params &p;
  const Layout &shared;
  const Thread me;
  const u32 first_a, first_b;  // The starts of the first slot's descriptors.
  Ring ring;

  __device__ Multiplier(const Params &p, const Layout &shared, Thread me)
      : p(p),
        shared(shared),
        me(me),
        first_a(descriptor_start(shared.pixels(0) + me.warp / 4 * (A_BYTES / GROUPS))),
        first_b(descriptor_start(shared.weights(0))) {}

  __device__ u32 start_a() const { return first_a + ring.slot * (A_SLOT_BYTES / 16); }
  __device__ u32 start_b() const {
    return first_b + (p.resident ? 0 : ring.slot) * (B_SLOT_BYTES / 16);
  }

  __device__ void release(int slot) const {
    if (PAIRED && me.lane < 2) barrier_arrive_in(me.lane, shared.empty(slot));
    if (!PAIRED && me.lane == 0) barrier_arrive(shared.empty(slot));
  }

  __device__ __forceinline__ void add_residual(TileSums &sums, bool releases) {
    UNROLL for (int panel = 0; panel < PANELS; panel++, ring.next(p.stages)) {
      barrier_wait(shared.full(ring.slot), ring.parity);
      add_residual_panel(sums, panel, shared.pixels(ring.slot), me);
      pin(sums);
      if (!releases) continue;
      // Without the fence the release overtakes these reads, and TMA refills the slot under them.
      fence_for_copies();
      __syncwarp();
      release(ring.slot);
    }
  }

  // For a block whose one tile has a slot for each step, so that nothing is released. The test of
  // the next slot overlaps the wgmmas.
  __device__ __forceinline__ void run_lap(TileSums &sums, int steps) const {
    u32 a = start_a(), b = start_b(), full = shared.full(ring.slot), last = full + 8 * (steps - 1);
    bool is_ready = false;
    ROLLED do {
      if (!is_ready) barrier_wait(full, 0);
      is_ready = barrier_test(min(full + 8, last), 0);
      multiply_step(sums, a, b, p.columns.dilation);
      a += A_SLOT_BYTES / 16, b += B_SLOT_BYTES / 16;
    }
    while ((full += 8) <= last);
    await_multiplies<0>();
    pin(sums);
  }

  // One step stays in flight, so a slot is released one step after its use. `after_last` is called
  // once the last step has been issued.
  template <typename Call>
  __device__ __forceinline__ void run_ring(TileSums &sums, int steps, const Prologue &prologue,
                                           int warpgroup, Call after_last) {
    u32 a = start_a(), b = start_b();
    int previous = 0, done = 0;
    ROLLED do {
      int used = ring.slot;
      barrier_wait(shared.full(used), ring.parity);
      if (HAS_PROLOGUE) prologue.apply(shared.pixels(used), warpgroup);
      multiply_step(sums, a, b, p.columns.dilation);
      ring.next(p.stages);
      a = ring.slot ? a + A_SLOT_BYTES / 16 : first_a;
      b = ring.slot || p.resident ? b + B_SLOT_BYTES / 16 : first_b;
      await_multiplies<1>();
      if (done) release(previous);
      previous = used;
    }
    while (++done < steps);
    after_last();
    await_multiplies<0>();
    pin(sums);
    release(previous);
  }
};

DEVICE void consume(const Params &p, const Layout &shared, const Work &work, int warp) {
  int team = TEAMS == 1 ? 0 : warp / TEAM_WARPS;
  Thread me = {warp - team * TEAM_WARPS, int(threadIdx.x % 32)};
  int tile_steps = work.steps + (work.adds_residual ? PANELS : 0);
  int first = work.first_tile + team * work.tile_step;
  bool is_one_lap = TEAMS == 1 && !STAGED && !HAS_PROLOGUE && tile_steps <= p.stages &&
                    first + work.tile_step >= work.tiles;
  u32 buffers = shared.scratch + warp * 2 * WARP_PANEL_BYTES, spare_buffer = 0;
  Multiplier multiplier(p, shared, me);
  if (team) multiplier.ring.skip(tile_steps, p.stages);

  ROLLED for (int index = first; index < work.tiles; index += TEAMS * work.tile_step) {
    Tile tile(p, index);
    TileSums sums;
    sums.start(p, tile.output, work.rank == 0, me.lane,
               [&](int slab, int half) { return tile.position + me.row(slab, half); });
    Prologue prologue(p, tile, me);
    Finisher finisher(p, tile, me, work.rank);
    pin(sums);
    // Otherwise only the producer would wait, and the program loads its operands in this thread.
    if (OPERANDS && index == first) await_previous_kernel();
    finisher.fetch_early();
    if (index == first) barrier_wait(shared.first_weights(), 0);
    if (TEAMS == 2 && index != work.first_tile) await_turn(team);

    if (work.adds_residual) multiplier.add_residual(sums, !is_one_lap);
    if (is_one_lap)
      multiplier.run_lap(sums, work.steps);
    else
      multiplier.run_ring(sums, work.steps, prologue, warp / 4, [&] {
        if (TEAMS == 2 && index + work.tile_step < work.tiles) give_turn(1 - team);
      });

    if constexpr (SPLIT > 1)
      reduce_and_store(finisher, shared, sums);
    else if constexpr (STAGED)
      store_staged(finisher, sums, buffers, spare_buffer);
    else
      store_direct(finisher, sums);
    if (TEAMS == 2) multiplier.ring.skip(tile_steps, p.stages);
  }
  // Shared memory must outlive the stores that read it.
  if (STAGED) await_stores<0>();
}
