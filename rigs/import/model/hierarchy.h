// Works out which of a model's nodes the graph needs, in which order, and what to call them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "rigs/import/model/model.h"

namespace rigscale::asset {

struct Hierarchy {
  std::vector<std::uint32_t> mesh_nodes;     // those whose mesh is an output
  std::vector<std::uint32_t> output_joints;  // what a model with no such node shows instead
  std::vector<std::uint32_t> order;          // nodes whose transform is needed, parents first
  std::vector<bool> needed;                  // for each node, whether it is in `order`
  std::vector<std::string> names;            // for each node; unique
  std::uint32_t drag_node = kNone;           // a finger, or else the deepest node that deforms
};

// Whether the skin of `node` moves `primitive`, rather than the node's own transform.
inline bool is_skinned(const Node& node, const Primitive& primitive) {
  return node.skin != kNone && primitive.skin.influences > 0;
}

// Takes time linear in the model's size, and no stack. Throws BadFile for a cycle, a joint that its
// skin lacks, or a model with nothing to show.
Hierarchy analyze_hierarchy(const Model& model);

// The same names, cut to a readable length and made unique: an empty one becomes `kind` and its
// index, and a repeat gets '#' and its index.
std::vector<std::string> unique_names(std::vector<std::string> names, std::string_view kind,
                                      std::size_t most_bytes = 200);

}  // namespace rigscale::asset
