#define SCALAR_TEST(name) TEST(scalar_f32, name)
#define TOLERANCE 4e-7
#include "scalar_cases.h"
