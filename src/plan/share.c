// Takes away the steps of slices and concatenations that cut along rows. Their tensors lie side by
// side in the rows of one block: a slice is a stretch of its source's rows, and each part of a
// concatenation is written next to the one before. So a block only ever grows at the end of its
// rows, and a concatenation whose parts are already neighbours costs nothing.
#include "plan/schedule.h"
#include "plan/views.h"

// Of a value, by its id. A block is a tree of these, whose root starts its rows.
typedef struct {
  size_t parent;
  int64_t offset;  // From the start of the parent's row.
  // Its rows must follow each other without gaps: for the caller, or for a reader to whom they are
  // not the rows.
  bool is_pinned;
  // These two are for a root.
  int64_t width;
  bool can_grow;
} stretch;

typedef struct {
  tn_schedule *schedule;
  stretch *stretches;
} sharing;

typedef struct {
  size_t root;
  int64_t begin, end;
} span;

static tn_slot *slot_of(const sharing *s, const tn_value *value) {
  return &s->schedule->slots.items[value->id];
}

static int row_axis(const sharing *s, const tn_value *value) {
  return value->info.rank ? slot_of(s, value)->format.order[value->info.rank - 1] : -1;
}

// 0 if it is not known.
static int64_t row_length(const sharing *s, const tn_value *value) {
  int axis = row_axis(s, value);
  return axis >= 0 && tn_dim_known(value->info.dims[axis]) ? value->info.dims[axis].value : 0;
}

static span locate(const sharing *s, const tn_value *value) {
  size_t id = value->id;
  int64_t begin = 0;
  while (s->stretches[id].parent != id) {
    // Halves the path, so that nested concatenations do not take quadratic time.
    stretch *own = &s->stretches[id];
    own->offset += s->stretches[own->parent].offset;
    id = own->parent = s->stretches[own->parent].parent;
    begin += own->offset;
  }
  return (span){id, begin, begin + row_length(s, value)};
}

static void attach(const sharing *s, size_t id, size_t parent, int64_t offset) {
  s->stretches[id].parent = parent;
  s->stretches[id].offset = offset;
}

static void start_block(const sharing *s, const tn_value *value) {
  stretch *own = &s->stretches[value->id];
  own->parent = value->id;
  own->width = row_length(s, value);
  own->can_grow = !own->is_pinned && slot_of(s, value)->is_step;
}

static bool is_view(const sharing *s, const tn_node *node) {
  return slot_of(s, tn_node_output(node))->owner != tn_node_output(node);
}

static bool keeps_rows(const sharing *s, const tn_node *view) {
  const tn_value *input = tn_node_input(view, 0), *output = tn_node_output(view);
  return tn_format_keeps_rows(&slot_of(s, input)->format, &input->info, &slot_of(s, output)->format,
                              &output->info);
}

static void find_pinned(const sharing *s) {
  for (const tn_node *node = s->schedule->graph->last; node; node = node->previous) {
    stretch *output = &s->stretches[tn_node_output(node)->id];
    output->is_pinned |= tn_node_output(node)->is_output;
    if (is_view(s, node))
      s->stretches[tn_node_input(node, 0)->id].is_pinned |=
          output->is_pinned || !keeps_rows(s, node);
    for (int i = 0; i < tn_node_own_inputs(node); i++) {
      const tn_value *input = tn_node_input(node, i);
      if (tn_node_sums_channels_of(node, i))
        s->stretches[input->id].is_pinned |=
            row_axis(s, input) != tn_node_channel_axis(node, &input->info);
    }
  }
}

static bool lies_like(const sharing *s, const tn_value *part, const tn_value *whole) {
  const tn_format *own = &slot_of(s, part)->format, *other = &slot_of(s, whole)->format;
  return own->type == other->type && row_axis(s, part) == row_axis(s, whole) &&
         tn_format_follows(own, &part->info, other->order);
}

static void share_slice(const sharing *s, const tn_node *node, int64_t start) {
  const tn_value *whole = tn_node_input(node, 0), *part = tn_node_output(node);
  const tn_slot *owner = tn_schedule_owner(s->schedule, whole);
  bool is_known = owner->home == TN_IN_WEIGHTS || owner->home == TN_IN_PLAN || owner->is_key;
  if (is_known || s->stretches[part->id].is_pinned || !lies_like(s, part, whole)) return;
  attach(s, part->id, whole->id, start);
  slot_of(s, part)->is_step = false;
}

// How many parts, from the `first` on, lie like the whole and are already neighbours.
static int find_neighbours(const sharing *s, const tn_node *concat, int first, span *out_run) {
  int count = 0;
  for (; first + count < concat->input_count; count++) {
    const tn_value *part = tn_node_input(concat, first + count);
    span next = locate(s, part);
    if (!lies_like(s, part, tn_node_output(concat))) break;
    if (!count)
      *out_run = next;
    else if (next.root == out_run->root && next.begin == out_run->end)
      out_run->end = next.end;
    else
      break;
  }
  return count;
}

// How many parts, from the `first` on, can stay where they are, with the rest on either side.
static int find_staying(const sharing *s, const tn_node *concat, int first, span *out_run) {
  int count = find_neighbours(s, concat, first, out_run);
  if (!count) return 0;
  const stretch *block = &s->stretches[out_run->root];
  bool is_pinned = s->stretches[tn_node_output(concat)->id].is_pinned;
  if ((is_pinned || first) && (!block->can_grow || out_run->begin)) return 0;
  bool needs_end = is_pinned || first + count < concat->input_count;
  return needs_end && (!block->can_grow || out_run->end != block->width) ? 0 : count;
}

// Otherwise one step for the whole does better than a copy of each part.
static bool can_any_stay(const sharing *s, const tn_node *concat) {
  span run;
  for (int i = 0; i < concat->input_count; i++)
    if (find_staying(s, concat, i, &run)) return true;
  return false;
}

static tn_status copy_part(const sharing *s, tn_node *concat, int index, span *out_run) {
  tn_value *copy;
  TN_TRY(tn_schedule_add_copy(s->schedule, concat, tn_node_input(concat, index), &copy));
  slot_of(s, copy)->format = slot_of(s, tn_node_output(concat))->format;
  tn_use_set(&concat->inputs[index], copy);
  start_block(s, copy);
  *out_run = locate(s, copy);
  return NULL;
}

static tn_status share_concat(const sharing *s, tn_node *concat) {
  const tn_value *output = tn_node_output(concat);
  bool is_pinned = s->stretches[output->id].is_pinned;
  span whole = {output->id};
  for (int i = 0, count; i < concat->input_count; i += count) {
    span run;
    count = find_staying(s, concat, i, &run);
    if (!count || run.root == whole.root) {
      TN_TRY(copy_part(s, concat, i, &run));
      count = 1;
    }
    // A pinned whole is its own block, which may be the caller's. Any other joins its first part's.
    if (!i && !is_pinned) {
      whole = run;
      attach(s, output->id, run.root, run.begin);
      continue;
    }
    attach(s, run.root, whole.root, whole.end);
    s->stretches[whole.root].width = whole.end + s->stretches[run.root].width;
    whole.end += run.end;
  }
  slot_of(s, output)->is_step = false;
  return NULL;
}

static tn_status share_all(const sharing *s) {
  const tn_graph *graph = s->schedule->graph;
  find_pinned(s);
  for (size_t id = 0; id < graph->values.count; id++) start_block(s, graph->values.items[id]);
  TN_EACH_NODE(node, graph) {
    const tn_value *output = tn_node_output(node);
    tn_cut cut;
    if (is_view(s, node) && keeps_rows(s, node))
      attach(s, output->id, tn_node_input(node, 0)->id, 0);
    if (!slot_of(s, output)->is_step || !tn_cut_of_node(node, &cut) ||
        cut.axis != row_axis(s, output))
      continue;
    if (node->op != &tn_op_concat)
      share_slice(s, node, cut.start);
    else if (can_any_stay(s, node))
      TN_TRY(share_concat(s, node));
  }
  return NULL;
}

static void settle(const sharing *s, const tn_value *value) {
  span place = locate(s, value);
  int64_t width = s->stretches[place.root].width;
  tn_slot *slot = slot_of(s, value);
  slot->owner = s->schedule->slots.items[place.root].owner;
  slot->offset = place.begin;
  slot->format.pitch = width == place.end - place.begin ? 0 : width;
}

tn_status tn_schedule_share_rows(tn_schedule *schedule) {
  const tn_graph *graph = schedule->graph;
  size_t most_values = graph->values.count;
  TN_EACH_NODE(node, graph) {
    if (node->op == &tn_op_concat) most_values += (size_t)node->input_count;
  }
  sharing s = {schedule};
  TN_TRY(TN_ALLOC(s.stretches, most_values));
  tn_status status = share_all(&s);
  for (size_t id = 0; id < graph->values.count && !status; id++)
    settle(&s, graph->values.items[id]);
  tn_free(s.stretches);
  return status;
}
