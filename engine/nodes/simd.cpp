#include "engine/nodes/simd.h"

#include <hwy/targets.h>

#include <algorithm>

namespace rigscale {

const std::vector<SimdTarget>& simd_targets() {
  static const std::vector<SimdTarget> targets = [] {
    const std::int64_t usable = hwy::SupportedTargets() & HWY_TARGETS;
    const auto entry = [&](const char* name, std::int64_t target) {
      return SimdTarget{name, target, target == 0 || (usable & target) != 0};
    };
    return std::vector{entry("avx512", HWY_AVX3), entry("avx2", HWY_AVX2), entry("sse4", HWY_SSE4),
                       entry("neon", HWY_NEON), entry("scalar", 0)};
  }();
  return targets;
}

const SimdTarget& best_simd_target() {
  return *std::ranges::find_if(simd_targets(), &SimdTarget::supported);
}

}  // namespace rigscale
