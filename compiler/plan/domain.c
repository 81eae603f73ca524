#include "plan/domain.h"

Domain domain_of_map(int64_t count) {
  return (Domain){.segment_count = 1, .segments = {{count, false}}, .kept = count, .reduced = 1, .parts = 1};
}

Domain domain_of_reduction(const Routine *routine, const Node *reduction) {
  const Node *x = reduction->operands[0];
  Order order = value_of(routine, x)->order;
  Domain domain = {.kept = 1, .reduced = 1, .parts = max64(reduction->attr.parts, 1)};
  for (int at = 0; at < x->shape.rank; at++) {
    Segment axis = {x->shape.dims[order.axes[at]], reduction->attr.axes & AXIS(order.axes[at])};
    if (axis.size == 1)
      continue;
    *(axis.reduced ? &domain.reduced : &domain.kept) *= axis.size;
    if (domain.segment_count > 0 && domain_innermost(&domain).reduced == axis.reduced)
      domain.segments[domain.segment_count - 1].size *= axis.size;
    else
      domain.segments[domain.segment_count++] = axis;
  }
  return domain;
}

bool domain_equal(const Domain *a, const Domain *b) {
  if (a->segment_count != b->segment_count || a->parts != b->parts)
    return false;
  for (int at = 0; at < a->segment_count; at++)
    if (a->segments[at].size != b->segments[at].size || a->segments[at].reduced != b->segments[at].reduced)
      return false;
  return true;
}
