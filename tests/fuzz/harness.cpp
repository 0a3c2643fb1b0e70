#include "tests/fuzz/harness.h"

#include <numeric>

#include "engine/eval/run_node.h"

namespace rigscale::fuzz {

void import_and_play(Rig (*import)(const ImportJob&), std::string_view bytes,
                     MemoryBudget& memory) {
  std::vector<std::filesystem::path> files;
  play(import({"/nonexistent/rig", bytes, {}, memory, files}));
}

void play(const Rig& rig) {
  constexpr double kLongestFrameNs = 200'000;
  constexpr std::size_t kMostFloats = 1 << 22;
  const auto program = compile(rig.graph);
  const double frame_ns = std::reduce(program->cost_ns.begin(), program->cost_ns.end(), 0.0);
  if (frame_ns > kLongestFrameNs || program->value_floats > kMostFloats) return;

  // An Instance maps its values, where the address sanitizer would not see an overrun.
  AlignedVector<float> values(program->value_floats + kBlockVertices);
  const Frame frame{program.get(), values.data(), std::midpoint(rig.start_s, rig.end_s), {}};
  for (std::uint32_t node = 0; node < program->nodes.size(); ++node) run_node(frame, node);
}

}  // namespace rigscale::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::uint64_t kMemoryBytes = 32 << 20;
  rigscale::MemoryBudget memory(kMemoryBytes);
  try {
    rigscale::fuzz::fuzz_one({reinterpret_cast<const char*>(data), size}, memory);
  } catch (const std::invalid_argument&) {
    return 0;
  }
  return 0;
}
