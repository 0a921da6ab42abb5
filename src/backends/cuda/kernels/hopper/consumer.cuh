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

DEVICE void consume(const Params &p, const Layout &shared, const Work &work, int warp) {
  int team = TEAMS == 1 ? 0 : warp / TEAM_WARPS;
  Thread me = {warp - team * TEAM_WARPS, int(threadIdx.x % 32)};
  int tile_steps = work.steps + (work.adds_residual ? PANELS : 0);
  int first = work.first_tile + team * work.tile_step;
  u32 buffers = shared.scratch + warp * 2 * WARP_PANEL_BYTES, spare_buffer = 0;
  u32 first_a = descriptor_start(shared.pixels(0) + me.warp / 4 * (A_BYTES / GROUPS));
  u32 first_b = descriptor_start(shared.weights(0));
  Ring ring;
  if (team) ring.skip(tile_steps, p.stages);
  auto release = [&](int slot) {
    if (PAIRED && me.lane < 2) barrier_arrive_in(me.lane, shared.empty(slot));
    if (!PAIRED && me.lane == 0) barrier_arrive(shared.empty(slot));
  };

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

    if (work.adds_residual) {
      UNROLL for (int panel = 0; panel < PANELS; panel++, ring.next(p.stages)) {
        barrier_wait(shared.full(ring.slot), ring.parity);
        add_residual_panel(sums, panel, shared.pixels(ring.slot), me);
        pin(sums);
        // Without the fence the release overtakes these reads, and TMA refills the slot under them.
        fence_for_copies();
        __syncwarp();
        release(ring.slot);
      }
    }
    // One step stays in flight, so a slot is released one step after its use.
    // Not a `for`: given a path that skips the loop, ptxas serializes every wgmma (C7515).
    int previous = 0, i = 0;
    // The descriptors are worked out a step ahead, so that nothing lies between a wait and a wgmma.
    u32 a = first_a + ring.slot * (A_SLOT_BYTES / 16);
    u32 b = first_b + (p.resident ? 0 : ring.slot) * (B_SLOT_BYTES / 16);
    ROLLED do {
      barrier_wait(shared.full(ring.slot), ring.parity);
      if (HAS_PROLOGUE) prologue.apply(shared.pixels(ring.slot), warp / 4);
      multiply_step(sums, a, b, p.columns.dilation);
      int used = ring.slot;
      ring.next(p.stages);
      a = ring.slot ? a + A_SLOT_BYTES / 16 : first_a;
      b = ring.slot || p.resident ? b + B_SLOT_BYTES / 16 : first_b;
      await_multiplies<1>();
      if (i > 0) release(previous);
      previous = used;
    }
    while (++i < work.steps);
    if (TEAMS == 2 && index + work.tile_step < work.tiles) give_turn(1 - team);
    await_multiplies<0>();
    pin(sums);
    release(previous);

    if constexpr (SPLIT > 1)
      reduce_and_store(finisher, shared, sums);
    else if constexpr (STAGED)
      store_staged(finisher, sums, buffers, spare_buffer);
    else
      store_direct(finisher, sums);
    if (TEAMS == 2) ring.skip(tile_steps, p.stages);
  }
  // Shared memory must outlive the stores that read it.
  if (STAGED) await_stores<0>();
}
