// Writes random, valid nets that mix views, broadcasts, reductions and layers at awkward sizes.
#ifndef TESTS_E2E_RANDOM_NET_H
#define TESTS_E2E_RANDOM_NET_H

#include "e2e/compare.h"

// The net has about this many statements, a loss that is smooth but for kinks, and an optimizer.
const char *random_net(Random *random, int statements);

#endif
