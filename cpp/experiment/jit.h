// The kernels that numba compiles; src/jetview/kernels/jit defines and explains them.
#pragma once

#include "kernels/table.h"

namespace jv {

struct Summary {
  double highest, lowest, sum, mass, used;
};

// numba's calling convention: places for the result and for an exception come first.
template <class... Arguments> struct NumbaFunction {
  uintptr_t address;
#if defined(__clang__)
  __attribute__((no_sanitize("function")))  // it would look for a signature beside the code
#endif
  void operator()(Arguments... arguments) const {
    void *result, *exception;
    reinterpret_cast<int32_t (*)(void**, void**, Arguments...)>(address)(&result, &exception,
                                                                         arguments...);
  }
};

struct JitKernels {
  NumbaFunction<const double* const*, const double*, const double*, Size, Size, Size, double*>
      positions;
  NumbaFunction<const float* const*, const double*, Size, Size, float*> blend;
  NumbaFunction<const float*, Size, Size, Size, Size, Size, uint8_t*, Size*, Summary*> summarise;
  NumbaFunction<const float*, const uint8_t*, const Size*, const Summary*, const float*,
                const uint8_t*, const Size*, const Summary*, const float*, Size, Size, Size*,
                double*, double*>
      relative_error;
};

}  // namespace jv
