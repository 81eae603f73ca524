#include "plan/evaluate.h"

#include <assert.h>

#include "plan/evaluator.h"
#include "plan/index.h"
#include "plan/products.h"

// ---- Positions

// Where the turn's `cell` lies along the loop.
static const Scalar *loop_position(Scalars *scalars, const Sweep *sweep, int64_t cell) {
  const Scalar *turn = index_variable(scalars, VARIABLE_LOOP, sweep_loop_count(sweep));
  if (sweep_is_along_rows(sweep))
    return index_affine(scalars, turn, 1, cell * sweep_loop_count(sweep));
  const Scalar *position = index_number(scalars, 0);
  int64_t stride = 1;
  for (const Tile *tile = sweep->tiles; tile < sweep->tiles + COUNT_OF(sweep->tiles) && tile->size; tile++) {
    const Scalar *corner = index_take_coordinate(scalars, &turn, tile->size / tile->factor);
    position = index_combine(scalars, index_affine(scalars, corner, tile->factor, cell % tile->factor),
                             stride, position);
    cell /= tile->factor;
    stride *= tile->size;
  }
  return index_combine(scalars, turn, stride, position);
}

static void move_to_cell(Evaluator *evaluator, int64_t cell) {
  Scalars *scalars = evaluator->scalars;
  const Sweep *sweep = &evaluator->sweep;
  const Domain *domain = &sweep->domain;
  const Scalar *flat[] = {index_variable(scalars, VARIABLE_KEPT, sweep_kept_count(sweep)),
                          loop_position(scalars, sweep, cell)};
  const Scalar **inner = &flat[sweep_is_along_rows(sweep)];
  *inner = index_combine(scalars, *inner, sweep->lanes, index_variable(scalars, VARIABLE_LANE, sweep->lanes));
  evaluator->result =
      index_combine(scalars, index_variable(scalars, VARIABLE_PART, domain->parts), domain->kept, flat[0]);
  evaluator->cell = cell;
  evaluator->element = index_number(scalars, 0);
  int64_t stride = 1;
  for (int at = domain->segment_count - 1; at >= 0; stride *= domain->segments[at--].size) {
    Segment segment = domain->segments[at];
    const Scalar *coordinate = index_take_coordinate(scalars, &flat[segment.reduced], segment.size);
    evaluator->element = index_combine(scalars, coordinate, stride, evaluator->element);
  }
}

static bool is_per_element(const Evaluator *evaluator, const Node *member) {
  return node_kind(member) != KIND_REDUCTION && node_count(member) == domain_count(&evaluator->sweep.domain);
}

static const Scalar *own_position(const Evaluator *evaluator, const Node *member) {
  return is_per_element(evaluator, member) ? evaluator->element : evaluator->result;
}

static Place place_at(const Evaluator *evaluator, const Node *node, const Scalar *position) {
  Order order = value_of(evaluator->routine, node)->order;
  Place place = {.guard = scalar_constant(evaluator->scalars, TYPE_BOOL, 1)};
  for (int at = node->shape.rank - 1; at >= 0; at--)
    place.along[order.axes[at]] =
        index_take_coordinate(evaluator->scalars, &position, node->shape.dims[order.axes[at]]);
  return place;
}

static const Scalar *position_of(const Evaluator *evaluator, Shape shape, Order order, const Place *place) {
  int64_t strides[MAX_RANK];
  order_strides(order, shape, strides);
  return index_sum(evaluator->scalars, 0, shape.rank, place->along, strides);
}

// ---- Memory

static const Scalar *as_address(const Evaluator *evaluator, const Scalar *index) {
  return routine_is_cuda(evaluator->routine) && evaluator->sweep.lanes > 1
             ? index_displaced(evaluator->scalars, index)
             : index;
}

static const Scalar *read_from(Scalars *scalars, Scalar wanted, const Scalar *index, const Scalar *guard) {
  wanted.operand_count = 2;
  wanted.operands = (const Scalar *[]){index, guard};
  wanted.varies = VARIES_BY(VARIABLE_DATA);
  return scalar_share(scalars, wanted);
}

// Where the lanes' elements can be read in one piece, returns where they start. On cuda, packs are what the
// loop fetches ahead, even those of one lane.
static const Scalar *start_of_pack(const Evaluator *evaluator, const Scalar *index, const Scalar *guard) {
  bool is_cuda = routine_is_cuda(evaluator->routine);
  if (evaluator->sweep.lanes == 1)
    return is_cuda && scalar_varies(index, VARIABLE_LOOP) ? index : NULL;
  const Scalar *start = index_without_lane(evaluator->scalars, index);
  if (!start || scalar_varies(guard, VARIABLE_LANE))
    return NULL;
  return !is_cuda || index_is_multiple(start, evaluator->sweep.lanes) ? start : NULL;
}

// A vector that the loop does not move along needs no guard, and is then read once, before the loop.
static bool is_safe_anywhere(const Evaluator *evaluator, const Buffer *buffer, const Scalar *index) {
  return !scalar_varies(index, VARIABLE_LOOP) && !scalar_varies(index, VARIABLE_DATA) && index->least >= 0 &&
         index->most < buffer->bytes / storage_bytes(buffer->storage, evaluator->routine->target);
}

static const Scalar *load(const Evaluator *evaluator, Buffer *buffer, Type type, const Scalar *index,
                          const Scalar *guard) {
  Scalars *scalars = evaluator->scalars;
  if (is_safe_anywhere(evaluator, buffer, index))
    guard = scalar_constant(scalars, TYPE_BOOL, 1);
  const Scalar *start = start_of_pack(evaluator, index, guard);
  Scalar wanted = {.kind = start ? SCALAR_PACK : SCALAR_LOAD, .type = type, .buffer = buffer};
  const Scalar *loaded = read_from(scalars, wanted, start ? as_address(evaluator, start) : index, guard);
  if (!start)
    return loaded;
  return scalar_share(scalars, (Scalar){.kind = SCALAR_ELEMENT,
                                        .type = type,
                                        .operand_count = 1,
                                        .operands = &loaded,
                                        .varies = evaluator->sweep.lanes > 1 ? VARIES_BY(VARIABLE_LANE) : 0});
}

// ---- Values

static const Scalar *with_operand(Scalars *scalars, Scalar wanted, const Scalar *operand) {
  wanted.operand_count = 1;
  wanted.operands = &operand;
  return scalar_share(scalars, wanted);
}

static const Scalar *evaluate_source(const Evaluator *evaluator, const Node *node, const Place *place) {
  Scalars *scalars = evaluator->scalars;
  if (node->op == OP_IOTA)
    return with_operand(scalars, (Scalar){.kind = SCALAR_FROM_INDEX, .type = TYPE_INT},
                        place->along[node->attr.axis]);
  if (node->op == OP_STREAM)
    return scalar_share(scalars, (Scalar){.kind = SCALAR_ARGUMENT,
                                          .type = TYPE_INT,
                                          .buffer = value_of(evaluator->routine, node)->buffer});
  if (node->op == OP_TABLE)
    return read_from(scalars, (Scalar){.kind = SCALAR_LOOKUP, .type = node->type, .table = node},
                     position_of(evaluator, node->shape, order_row_major(), place), place->guard);
  return scalar_constant(scalars, node->type, node->attr.value);
}

static const Scalar *evaluate_faulted(const Evaluator *evaluator) {
  Scalars *scalars = evaluator->scalars;
  const Scalar *operands[] = {load(evaluator, evaluator->routine->state_buffers[NETC_FAULT], TYPE_INT,
                                   index_number(scalars, 0), scalar_constant(scalars, TYPE_BOOL, 1)),
                              scalar_constant(scalars, TYPE_INT, 0)};
  return scalar_apply(scalars, OP_NE, TYPE_BOOL, 2, operands);
}

// Taps that a stride skips are zeros in a gradient, and leave no arithmetic behind.
static const Scalar *without_zeros(const Node *node, const Scalar *const *operands) {
  if (node->origin.phase != PHASE_BACKWARD || (node->op != OP_ADD && node->op != OP_MUL))
    return NULL;
  for (int side = 0; side < node->operand_count; side++)
    if (scalar_is(operands[side], 0))
      return operands[node->op == OP_MUL ? side : 1 - side];
  return NULL;
}

static const Scalar *evaluate_definition(Evaluator *evaluator, const Node *node, const Place *place) {
  Scalars *scalars = evaluator->scalars;
  if (node_kind(node) == KIND_SOURCE)
    return evaluate_source(evaluator, node, place);
  if (node_kind(node) == KIND_VIEW)
    return evaluate_view(evaluator, node, place);
  if (node->op == OP_FAULTED)
    return evaluate_faulted(evaluator);
  if (node->attr.product)
    return scalar_share(
        scalars, (Scalar){.kind = SCALAR_PRODUCT, .type = TYPE_FLOAT, .varies = ~VARIES_BY(VARIABLE_PART)});
  const Scalar *operands[3] = {0};
  assert(node->operand_count == op_table[node->op].arity && node->operand_count > 0);
  for (int at = 0; at < node->operand_count; at++)
    operands[at] = evaluate_at(evaluator, node->operands[at], place);
  if (node_kind(node) == KIND_EFFECT || node->op == OP_STORED || node->op == OP_OPERAND)
    return operands[0];
  if (node->op == OP_CHECK)
    operands[2] = scalar_constant(scalars, node->type, node->attr.value);
  if (node->op == OP_CHECK || node->op == OP_WHERE)
    return scalar_where(scalars, operands[0], operands[1], operands[2]);
  const Scalar *simpler = without_zeros(node, operands);
  return simpler ? simpler : scalar_apply(scalars, node->op, node->type, node->operand_count, operands);
}

// What one turn of the loop adds to a reduction.
static const Scalar *evaluate_term(Evaluator *evaluator, const Node *reduction) {
  Op combine = reduction->op == OP_SUM ? OP_ADD : reduction->op == OP_MAX ? OP_MAXIMUM : OP_MINIMUM;
  int64_t own_cell = evaluator->cell;
  const Scalar *total = NULL;
  for (int64_t cell = 0; cell < sweep_tile_size(&evaluator->sweep); cell++) {
    move_to_cell(evaluator, cell);
    Place place = place_at(evaluator, reduction->operands[0], evaluator->element);
    const Scalar *term = evaluate_at(evaluator, reduction->operands[0], &place);
    if (!total || (combine == OP_ADD && scalar_is(total, 0)))
      total = term;
    else if (combine != OP_ADD || !scalar_is(term, 0))
      total = scalar_apply(evaluator->scalars, combine, reduction->type, 2, (const Scalar *[]){total, term});
  }
  move_to_cell(evaluator, own_cell);
  return total;
}

static const Scalar *evaluate_member(Evaluator *evaluator, const Node *member) {
  if (node_kind(member) != KIND_REDUCTION) {
    Place place = place_at(evaluator, member, own_position(evaluator, member));
    return evaluate_definition(evaluator, member, &place);
  }
  const Scalar *term = evaluate_term(evaluator, member);
  bool by_lane = evaluator->sweep.lanes > 1 && !sweep_is_along_rows(&evaluator->sweep);
  Scalar wanted = {.kind = SCALAR_REDUCTION, .op = member->op, .type = member->type, .pass = term->pass + 1};
  wanted.varies =
      VARIES_BY(VARIABLE_KEPT) | VARIES_BY(VARIABLE_DATA) | (by_lane ? VARIES_BY(VARIABLE_LANE) : 0);
  return with_operand(evaluator->scalars, wanted, term);
}

// A kernel sees its own results as the others will.
static const Scalar *evaluate_stored(Evaluator *evaluator, const Node *node, const Place *place) {
  const Value *value = value_of(evaluator->routine, node);
  const Scalar *position = position_of(evaluator, node->shape, value->order, place);
  if (evaluator->is_trial)
    evaluator->strays |= value->step == evaluator->step && position != own_position(evaluator, node);
  if (evaluator->is_trial) // any scalar that is this element's alone will do
    return with_operand(evaluator->scalars,
                        (Scalar){.kind = SCALAR_FROM_INDEX, .type = node->type, .number = node->id + 1},
                        position);
  if (value->step != evaluator->step)
    return load(evaluator, value->buffer, node->type, position, place->guard);
  const Scalar *own = evaluate_member(evaluator, node);
  if (!value->buffer || value->storage != STORAGE_NARROW || product_is_rounded(node))
    return own;
  return with_operand(evaluator->scalars, (Scalar){.kind = SCALAR_ROUNDED, .type = TYPE_FLOAT}, own);
}

const Scalar *evaluate_at(Evaluator *evaluator, const Node *node, const Place *place) {
  int key[2 + MAX_RANK] = {node->id, place->guard->id};
  for (int axis = 0; axis < node->shape.rank; axis++) {
    assert(place->along[axis]);
    key[2 + axis] = place->along[axis]->id;
  }
  void **slot = map_slot(evaluator->scalars->arena, &evaluator->known, key,
                         (2 + (size_t)node->shape.rank) * sizeof *key);
  if (!*slot) {
    bool is_stored = routine_reads(evaluator->routine, node);
    *slot = (void *)(is_stored ? evaluate_stored : evaluate_definition)(evaluator, node, place);
  }
  return *slot;
}

static void add_stores(Evaluator *evaluator, Kernel *kernel, const Node *member) {
  Scalars *scalars = evaluator->scalars;
  const Scalar *position = own_position(evaluator, member), *start = index_without_lane(scalars, position);
  Store store = {.buffer = value_of(evaluator->routine, member)->buffer,
                 .index = start ? as_address(evaluator, start) : position,
                 .in_loop = is_per_element(evaluator, member)};
  if (store.buffer) {
    store.value = evaluate_member(evaluator, member);
    PUSH(scalars->arena, kernel->stores, store);
  }
  if (member->op == OP_CHECK) {
    Place place = place_at(evaluator, member, position);
    store.buffer = evaluator->routine->state_buffers[NETC_FAULT];
    store.value = evaluate_at(evaluator, member->operands[0], &place);
    store.fault = member->attr.slot;
    PUSH(scalars->arena, kernel->stores, store);
  }
}

void evaluate_kernel(const Routine *routine, Scalars *scalars, Kernel *kernel) {
  const Step *step = value_of(routine, kernel->members.items[0])->step;
  Evaluator evaluator = {.routine = routine, .step = step, .scalars = scalars, .sweep = kernel->sweep};
  for (int64_t cell = 0; cell < sweep_tile_size(&kernel->sweep); cell++) {
    move_to_cell(&evaluator, cell);
    EACH (member, kernel->members)
      if (cell == 0 || is_per_element(&evaluator, member))
        add_stores(&evaluator, kernel, member);
  }
}

bool reads_in_place(const Routine *routine, const Step *step, const Domain *domain, const Node *node) {
  Scalars scalars = {.arena = arena_create()};
  Evaluator evaluator = {.routine = routine,
                         .step = step,
                         .scalars = &scalars,
                         .sweep = {.domain = *domain, .lanes = 1},
                         .is_trial = true};
  move_to_cell(&evaluator, 0);
  evaluate_member(&evaluator, node);
  arena_destroy(scalars.arena);
  return !evaluator.strays;
}
