#include "backends/cpu/kernels/kernels.h"

#define QUOTE(word) #word
#define NAME(word) QUOTE(word)

const tn_isa KERNEL(isa) = {
    .name = NAME(ISA),
    .is_available = KERNEL(cpu_has),
    .lanes = LANES,
    .panel_width = PANEL_WIDTH,
    .copy = KERNEL(copy),
    .pack_rows = KERNEL(pack_rows),
    .multiply = KERNEL(multiply),
    .spread_patch = KERNEL(spread_patch),
    .gather_patch = KERNEL(gather_patch),
    .slide = KERNEL(slide),
    .find_line_kernel = KERNEL(find_line_kernel),
    .find_function = KERNEL(find_function),
    .map_row = KERNEL(map_row),
    .add_to_totals = KERNEL(add_to_totals),
    .blend = KERNEL(blend),
};
