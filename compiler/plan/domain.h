// The elements that a kernel visits, in the order in which they lie.
#ifndef PLAN_DOMAIN_H
#define PLAN_DOMAIN_H

#include "plan/routine.h"

// Neighbouring axes that are all kept, or all reduced.
typedef struct {
  int64_t size;
  bool reduced;
} Segment;

typedef struct {
  int segment_count;
  Segment segments[MAX_RANK]; // from the outermost
  int64_t kept, reduced;      // the products of their sizes
  int64_t parts;              // how many partial results each reduction has
} Domain;

Domain domain_of_map(int64_t count);
Domain domain_of_reduction(const Routine *routine, const Node *reduction);
bool domain_equal(const Domain *a, const Domain *b);

static inline int64_t domain_count(const Domain *domain) {
  return domain->kept * domain->reduced;
}

static inline Segment domain_innermost(const Domain *domain) {
  return domain->segments[domain->segment_count - 1];
}

#endif
