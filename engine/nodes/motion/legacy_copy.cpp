// A node that allocates as old studio code does. The parameter is its number of heap blocks.

#include <algorithm>
#include <cstdlib>

#include "engine/nodes/catalog.h"
#include "engine/nodes/motion/motion.h"

namespace rigscale {
namespace {

constexpr std::uint32_t kMostBlocks = 1024;

void* or_abort(void* memory) {
  // A kernel cannot throw, and has no other way to fail.
  if (memory == nullptr) std::abort();
  return memory;
}

// Hands the matrix along a list of small blocks of uneven sizes. The list grows by one realloc per
// block: the pattern that the LibEE talk found hard on some allocators.
class LegacyCopy final : public Kernel {
 public:
  explicit LegacyCopy(std::uint32_t blocks) : blocks_(blocks) {
    info.cost_ns = 30.0 * blocks;
    info.bytes = 2 * sizeof(Affine) * blocks;
  }

  void run(const NodeContext& context) const override {
    float** list = nullptr;
    const float* latest = context.input(0);
    for (std::size_t block = 0; block < blocks_; ++block) {
      list = static_cast<float**>(
          or_abort(std::realloc(static_cast<void*>(list), (block + 1) * sizeof(float*))));
      list[block] = static_cast<float*>(or_abort(std::malloc(sizeof(Affine) * (1 + block % 5))));
      std::copy_n(latest, 12, list[block]);
      latest = list[block];
    }
    std::copy_n(latest, 12, context.output());
    for (std::size_t block = 0; block < blocks_; ++block) std::free(list[block]);
    std::free(static_cast<void*>(list));
  }

 private:
  std::uint32_t blocks_;
};

}  // namespace

std::vector<CatalogEntry> legacy_copy_types() {
  return {
      {.type = {.name = "legacy_copy",
                .inputs = {{"matrix", PortType::matrix}},
                .outputs = {{"copy", PortType::matrix}},
                .params = 1,
                .validate =
                    [](const NodeView& node) {
                      if (node.params()[0] < 1 || node.params()[0] > kMostBlocks)
                        node.reject("it takes from 1 to 1024 blocks.");
                    },
                .prepare =
                    [](const NodeView& node, const KernelOptions&) {
                      return std::make_unique<LegacyCopy>(
                          static_cast<std::uint32_t>(node.params()[0]));
                    }}},
  };
}

Ref add_legacy_copy(Graph& graph, std::string name, Ref matrix, std::uint32_t blocks) {
  static const NodeType& type = node_type("legacy_copy");
  return graph.add({type, std::move(name), {matrix}, {static_cast<float>(blocks)}});
}

}  // namespace rigscale
