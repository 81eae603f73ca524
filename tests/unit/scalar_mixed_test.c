#define NETC_BF16
#define SCALAR_TEST(name) TEST(scalar_mixed, name)
#define TOLERANCE 1e-6
#include "scalar_cases.h"
