#include "library/library.h"

#include "driver/process.h"
#include "driver/stages.h"
#include "library/build_files.h"
#include "library/folder.h"
#include "library/interface.h"

bool emit_library(Diagnostics *diagnostics, const Plan *plan, Baking baking, const char *folder) {
  const Net *net = plan->net;
  Project *project = generate_project(diagnostics, plan, net->name, baking);
  if (!project)
    return false;
  add_interface(project, plan, baking.image != NULL);
  take_definition(project, "netc_load");
  take_definition(project, "netc_join"); // there is one only with --mpi
  take_needed_files(project);
  add_build_files(project, net->name);
  defer_interruptions();
  return write_folder(project, diagnostics, folder);
}
