#define NETC_F64
#define SCALAR_TEST(name) TEST(scalar_f64, name)
#define TOLERANCE 2e-15
#include "scalar_cases.h"
