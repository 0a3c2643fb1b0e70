#include "engine/nodes/effects/cloth_links.h"

#include <algorithm>
#include <bit>
#include <tuple>

#include "engine/nodes/deform/storage.h"

namespace rigscale {
namespace {

struct Side {
  std::uint32_t low, high, opposite;
};

std::vector<Side> sorted_sides(std::span<const std::uint32_t> triangles) {
  std::vector<Side> sides;
  sides.reserve(triangles.size());
  for (std::size_t first = 0; first < triangles.size(); first += 3) {
    for (std::size_t i = 0; i < 3; ++i) {
      const auto [low, high] = std::minmax(triangles[first + i], triangles[first + (i + 1) % 3]);
      sides.push_back({low, high, triangles[first + (i + 2) % 3]});
    }
  }
  std::ranges::sort(sides, {},
                    [](Side side) { return std::tuple(side.low, side.high, side.opposite); });
  return sides;
}

// Each link joins the first batch in which both its vertices are free. Only the first 64 batches
// are tracked; a link that fits none of them follows every earlier one of its vertices.
std::vector<LinkBatch> in_batches(const std::vector<Link>& links, std::uint32_t vertices) {
  constexpr std::uint32_t kTracked = 64;
  std::vector<std::uint64_t> batches_at(vertices);
  std::vector<std::uint32_t> next_untracked(vertices, kTracked);
  std::vector<LinkBatch> batches;
  for (const Link& link : links) {
    const std::uint64_t taken = batches_at[link.a] | batches_at[link.b];
    std::uint32_t batch = std::countr_one(taken);
    if (batch < kTracked) {
      batches_at[link.a] |= std::uint64_t{1} << batch;
      batches_at[link.b] |= std::uint64_t{1} << batch;
    } else {
      batch = std::max(next_untracked[link.a], next_untracked[link.b]);
      next_untracked[link.a] = next_untracked[link.b] = batch + 1;
    }
    if (batch >= batches.size()) batches.resize(batch + 1);
    batches[batch].push_back(link);
  }
  return batches;
}

}  // namespace

std::vector<LinkBatch> cloth_links(const NodeView& cloth, float stretch_compliance,
                                   float bend_compliance) {
  const auto rest = cloth.floats("positions");
  const auto slack = cloth.floats("slack");
  std::vector<Link> links;
  const auto link = [&](std::uint32_t a, std::uint32_t b, float compliance) {
    if (a == b || (slack[a] == 0 && slack[b] == 0)) return;
    links.push_back({std::min(a, b), std::max(a, b),
                     length(triple_at(rest, a) - triple_at(rest, b)), compliance,
                     slack[std::min(a, b)] > 0 ? 1.0f : 0.0f,
                     slack[std::max(a, b)] > 0 ? 1.0f : 0.0f});
  };
  const std::vector<Side> sides = sorted_sides(cloth.indices("triangles"));
  for (std::size_t i = 0; i < sides.size(); ++i) {
    if (i > 0 && sides[i].low == sides[i - 1].low && sides[i].high == sides[i - 1].high) {
      link(sides[i - 1].opposite, sides[i].opposite, bend_compliance);
    } else {
      link(sides[i].low, sides[i].high, stretch_compliance);
    }
  }
  // On a grid, links that span the same difference in number run the same way. Placing them
  // together gives few, full batches whose vertices find their partners in a regular pattern.
  std::ranges::stable_sort(links, {}, [](const Link& each) { return each.b - each.a; });
  return in_batches(links, cloth.shape().count);
}

}  // namespace rigscale
