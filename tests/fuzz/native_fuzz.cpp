// The native rig format, and through it every node type's validation. A rig that loads must also
// survive being written and read again.
#include "rigs/import/native/native.h"

#include "engine/graph/summary.h"
#include "rigs/import/native/writer.h"
#include "tests/fuzz/harness.h"

namespace rigscale::fuzz {
namespace {

Rig read(std::string_view bytes, const LoadOptions& options, MemoryBudget& memory) {
  std::vector<std::filesystem::path> files;
  return import_native({"/nonexistent/rig", bytes, options, memory, files});
}

}  // namespace

void fuzz_one(std::string_view bytes, MemoryBudget& memory) {
  if (!is_native(bytes)) return;
  const Rig rig = read(bytes, {.default_motion = DefaultMotion::first}, memory);
  play(rig);
  MemoryBudget unlimited(UINT64_MAX);
  try {
    const Rig again = read(NativeWriter(rig, true).with_chunk(), {}, unlimited);
    if (workload_hash(again.graph) == workload_hash(rig.graph)) return;
  } catch (const std::invalid_argument& error) {
    throw std::runtime_error(error.what());
  }
  throw std::runtime_error("the rig changed when it was written and read again");
}

}  // namespace rigscale::fuzz
