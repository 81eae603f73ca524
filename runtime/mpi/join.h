// Data-parallel training, for a net compiled with --mpi.
#ifndef NETC_MPI_JOIN_H
#define NETC_MPI_JOIN_H

#include <mpi.h>

#include "../core/api.h"

#ifdef __cplusplus
extern "C" {
#endif

// Makes this model one of a team, for good. Every process of the communicator calls it, with the same net and
// the same weights; on cuda each needs a GPU of its own. From then on
// all take each step together, on rows of their own, and keep the same weights. Destroy the model before
// MPI_Finalize.
int netc_join(netc_model *model, MPI_Comm processes);

#ifdef __cplusplus
}
#endif

#endif
