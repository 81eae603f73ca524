#include "driver/stages.h"

#include "emit/sources.h"
#include "passes/passes.h"

Plan *optimize_and_plan(Net *net, const Target *target) {
  optimize_net(net, target);
  return plan_net(net, target);
}

Project *generate_project(Diagnostics *diagnostics, const Plan *plan, const char *prefix, Baking baking) {
  Project *project = open_project(plan->net->arena, diagnostics, plan->target, prefix);
  if (!project)
    return NULL;
  const SourceList sources = emit_programs(plan, prefix);
  EACH (source, sources)
    add_prefixed_text(project, source.name, source.text);
  add_baking(project, plan, baking);
  take_folder(project, "runtime/core/");
  return project;
}
