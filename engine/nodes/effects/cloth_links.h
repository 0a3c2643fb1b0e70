// The distance constraints of a cloth, and their XPBD projection.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/graph/graph.h"

namespace rigscale {

// One link for each edge, against stretching, and one across each edge that two triangles share,
// against bending. They are sorted into batches in which no two share a vertex, so a batch can be
// split among threads, and one link need not wait for the result of the last.
class ClothLinks {
 public:
  // Reads the node's arrays "positions", "triangles" and "slack".
  ClothLinks(const NodeView& cloth, float stretch_compliance, float bend_compliance);

  // One Gauss-Seidel pass over points without normals, for a substep of `seconds`.
  void project(float* points, float seconds, const Parallel& parallel) const;

  double cost_ns() const { return kLinkNs * links_.size(); }
  std::size_t bytes() const { return links_.size() * sizeof(Link); }

 private:
  static constexpr float kLinkNs = 3;

  struct Link {
    std::uint32_t a, b;  // offsets in the points
    float length;
    float compliance;
    float a_mobility, b_mobility;  // inverse masses: 0 if pinned, or else 1
  };

  static void project(std::span<const Link> links, float* points, float inverse_square_seconds);
  void sort_into_batches(std::uint32_t offset_limit);

  std::vector<Link> links_;
  // The links after the last batch are those that fitted in none; they run on one thread.
  std::vector<std::uint32_t> batch_starts_;
};

}  // namespace rigscale
