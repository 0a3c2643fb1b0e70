#pragma once

#include <cstdint>

namespace rigscale {

// Rises when a node type computes something else from the same inputs. Workload hashes and the
// keys of cached poses include it.
inline constexpr std::uint32_t kKernelsVersion = 1;

}  // namespace rigscale
