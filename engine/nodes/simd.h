// The instruction sets that kernels are built for, and the choice among them at run time.
#pragma once

#include <hwy/detect_targets.h>

#include <cstdint>
#include <string>
#include <vector>

namespace rigscale {

struct SimdTarget {
  std::string name;     // as typed after --simd
  std::int64_t target;  // for KernelOptions::simd_target
  bool supported;       // by this build on this CPU
};

// Every instruction set that has a name, widest first and ending with "scalar".
const std::vector<SimdTarget>& simd_targets();

// The widest one that is supported.
const SimdTarget& best_simd_target();

// Lets RIGSCALE_FOR_TARGET index a list of per-target functions.
template <class Function>
Function pick_target(std::int64_t target, Function avx512, Function avx2, Function sse4,
                     Function neon, Function scalar) {
  const Function vector = target == HWY_AVX3   ? avx512
                          : target == HWY_AVX2 ? avx2
                          : target == HWY_SSE4 ? sse4
                          : target == HWY_NEON ? neon
                                               : nullptr;
  return vector != nullptr ? vector : scalar;
}

}  // namespace rigscale

// In the HWY_ONCE part of a file, inside namespace rigscale: the copy of the per-target function
// FUNCTION that was built for `target`, or `scalar` if the target is 0. Unlike Highway's own
// dispatch this keeps no global choice, so programs for several targets can live side by side.
#define RIGSCALE_FOR_TARGET(target, FUNCTION, scalar)                                          \
  ::rigscale::pick_target<decltype(&HWY_STATIC_DISPATCH(FUNCTION))>(                           \
      target, HWY_CHOOSE_AVX3(FUNCTION), HWY_CHOOSE_AVX2(FUNCTION), HWY_CHOOSE_SSE4(FUNCTION), \
      HWY_CHOOSE_NEON(FUNCTION), scalar)
