// The one thread that fills the ring.
#pragma once

template <bool WITH_PARTNER>
DEVICE void load_weights(const Params &p, u32 to, int step, int output, u32 barrier) {
  UNROLL for (int tap = 0; tap < TAPS; tap++) {
    u64 row = (u64)(step * TAPS + tap) * p.padded_outputs + output;
    const char *from = p.weights + row * ROW_BYTES;
    int half = blockIdx.x % 2 * (B_BYTES / 2);
    if (WITH_PARTNER)
      load_bytes_for_pair(to + half, from + half, B_BYTES / 2, barrier);
    else
      load_bytes(to + tap * B_BYTES, from, B_BYTES, barrier);
  }
}

// Weights do not depend on the previous kernel, so as many as fit are fetched while it still runs.
// Returns how many of the first tile's steps that covers.
DEVICE int prefetch_weights(const Params &p, const Layout &shared, const Work &work) {
  int count = p.resident ? work.steps : min(work.steps, p.stages);
  int output = Tile(p, work.first_tile).output;
  barrier_expect(shared.first_weights(), count * B_SLOT_BYTES);
  Ring ring;
  if (work.adds_residual) ring.skip(PANELS, p.stages);
  ROLLED for (int i = 0; i < count; i++, ring.next(p.stages)) {
    load_weights<false>(p, shared.weights(p.resident ? i : ring.slot), work.first_step + i, output,
                        shared.first_weights());
  }
  return count;
}

// Walks a tile's steps, in the order of pack.h.
struct InputCursor {
  Window window;
  int position, channel, step, tap_y, block, tap_x, image;

  __device__ InputCursor(const Params &p, Tile tile, int first_step)
      : window(tile.position, p.rows, p.columns), position(tile.position), step(first_step) {
    Split in_row = divide(step, p.row_steps), in_tap = divide(in_row.quotient, p.tap_blocks);
    tap_x = in_row.remainder, block = in_tap.remainder, tap_y = in_tap.quotient;
    channel = first_channel(p.groups, tile.output);
    image = GATED ? divide(position, p.image_pixels).quotient : 0;
    // Keeps this arithmetic ahead of the wait for the previous kernel, off the critical path.
    asm volatile(""
                 : "+r"(window.image), "+r"(window.y), "+r"(window.x), "+r"(block), "+r"(tap_y),
                   "+r"(tap_x), "+r"(channel));
  }

  __device__ void load(const Params &p, u32 to, u32 barrier) const {
    if (TAPS == 1 && !HAS_PROLOGUE && step >= p.own_steps)
      load_im2col(to, p.second, PANEL_WIDTH * (step - p.own_steps),
                  Window(position, p.shortcut_rows, p.shortcut_columns), 0, 0, barrier);
    else if (p.im2col)
      load_im2col(to, p.x, channel + PANEL_WIDTH * block, window, tap_x * p.columns.dilation,
                  tap_y * p.rows.dilation, barrier);
    else
      load_matrix(to, p.x, channel + PANEL_WIDTH * block, position, barrier);
    if (HAS_PROLOGUE) load_matrix(to + A_BYTES, p.second, PANEL_WIDTH * block, image, barrier);
  }

  __device__ void next(const Params &p) {
    step++;
    if (++tap_x < p.row_steps.divisor) return;
    tap_x = 0;
    if (++block == p.tap_blocks.divisor) block = 0, tap_y++;
  }
};

DEVICE void load_residual_panel(const Params &p, const Layout &shared, Tile tile, int panel,
                                int slot) {
  load_matrix(shared.pixels(slot), p.residual, tile.output + PANEL_WIDTH * panel, tile.position,
              shared.full(slot));
}

// The first lap of the ring starts empty and has its weights, so all but the loads themselves can
// be done before the wait for the previous kernel. Otherwise this thread's own instructions, and
// not the copy engine, would set the pace of a small layer. Returns how many steps it has loaded.
DEVICE int load_first_lap(const Params &p, const Layout &shared, const Work &work, Tile tile,
                          InputCursor &input) {
  int panels = work.adds_residual ? PANELS : 0, end = min(panels + work.steps, p.stages);
  ROLLED for (int slot = 0; slot < end; slot++) {
    barrier_expect(shared.full(slot), slot < panels ? p.tile_rows * ROW_BYTES : p.input_bytes);
  }
  bool is_matrix = !HAS_PROLOGUE && TAPS == 1 && !p.im2col && p.own_steps == p.steps;
  u32 to = shared.pixels(panels), full = shared.full(panels), last = shared.full(end - 1);
  int column = input.channel + PANEL_WIDTH * input.block;
  // Called in each branch, so that the choice between them is made before the wait too.
  auto begin = [&] {
    await_previous_kernel();
    UNROLL for (int panel = 0; panel < PANELS; panel++) {
      if (work.adds_residual) load_residual_panel(p, shared, tile, panel, panel);
    }
  };
  if (is_matrix) {
    begin();
    ROLLED do {
      load_matrix(to, p.x, column, tile.position, full);
      to += A_SLOT_BYTES, column += PANEL_WIDTH;
    }
    while ((full += 8) <= last);
    input.step += end - panels, input.block += end - panels;
  } else {
    begin();
    ROLLED do {
      input.load(p, to, full);
      to += A_SLOT_BYTES, input.next(p);
    }
    while ((full += 8) <= last);
  }
  return end - panels;
}

DEVICE void produce(const Params &p, const Layout &shared, const Work &work) {
  prefetch_map(p.x);
  if (HAS_PROLOGUE || p.own_steps < p.steps) prefetch_map(p.second);
  if (work.adds_residual) prefetch_map(p.residual);
  if (STAGED) prefetch_map(p.staged_out);
  int prefetched = prefetch_weights(p, shared, work);
  Ring ring;
  // On the first lap the opposite parity passes at once, which is right: every slot starts empty.
  auto await_empty = [&] { barrier_wait(shared.empty(ring.slot), ring.parity ^ 1); };

  ROLLED for (int index = work.first_tile; index < work.tiles; index += work.tile_step) {
    Tile tile(p, index);
    InputCursor input(p, tile, work.first_step);
    int panels = work.adds_residual ? PANELS : 0, i = 0;
    if (index == work.first_tile && panels < p.stages) {
      i = load_first_lap(p, shared, work, tile, input);
      ring.skip(panels + i, p.stages);
    } else {
      if (index == work.first_tile) await_previous_kernel();
      ROLLED for (int panel = 0; panel < panels; panel++, ring.next(p.stages)) {
        await_empty();
        barrier_expect(shared.full(ring.slot), p.tile_rows * ROW_BYTES);
        load_residual_panel(p, shared, tile, panel, ring.slot);
      }
    }
    ROLLED for (; i < work.steps; i++, input.next(p), ring.next(p.stages)) {
      u32 full = shared.full(ring.slot);
      await_empty();
      barrier_expect(full, i < prefetched ? p.input_bytes : p.input_bytes + B_SLOT_BYTES);
      input.load(p, shared.pixels(ring.slot), full);
      if (i >= prefetched)
        load_weights<PAIRED>(p, shared.weights(ring.slot), input.step, tile.output, full);
    }
    if (!p.resident) prefetched = 0;
  }
  // The partner still signals these barriers, which must outlive its last release.
  ROLLED for (int i = 0; PAIRED && i < p.stages; i++, ring.next(p.stages)) await_empty();
}
