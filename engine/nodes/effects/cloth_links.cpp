#include "engine/nodes/effects/cloth_links.h"

#include <algorithm>
#include <bit>

#include "engine/graph/adjacency.h"
#include "engine/nodes/deform/storage.h"

namespace rigscale {
namespace {

struct Side {
  std::uint32_t low, high, opposite;

  auto operator<=>(const Side&) const = default;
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
  std::sort(sides.begin(), sides.end());
  return sides;
}

}  // namespace

ClothLinks::ClothLinks(const NodeView& cloth, float stretch_compliance, float bend_compliance) {
  const auto rest = cloth.floats("positions");
  const auto slack = cloth.floats("slack");
  const auto link = [&](std::uint32_t a, std::uint32_t b, float compliance) {
    if (a == b || (slack[a] == 0 && slack[b] == 0)) return;
    links_.push_back({static_cast<std::uint32_t>(bare_offset(a)),
                      static_cast<std::uint32_t>(bare_offset(b)),
                      length(triple_at(rest, a) - triple_at(rest, b)), compliance,
                      slack[a] > 0 ? 1.0f : 0.0f, slack[b] > 0 ? 1.0f : 0.0f});
  };
  const std::vector<Side> sides = sorted_sides(cloth.indices("triangles"));
  for (std::size_t i = 0; i < sides.size(); ++i) {
    if (i > 0 && sides[i].low == sides[i - 1].low && sides[i].high == sides[i - 1].high) {
      link(sides[i - 1].opposite, sides[i].opposite, bend_compliance);
    } else {
      link(sides[i].low, sides[i].high, stretch_compliance);
    }
  }
  sort_into_batches(points_floats(cloth.shape()));
}

void ClothLinks::sort_into_batches(std::uint32_t offset_limit) {
  constexpr std::uint32_t kMostBatches = 64;
  std::vector<std::uint64_t> batches_at(offset_limit);
  std::vector<std::uint32_t> batch_of;
  for (const Link& link : links_) {
    const std::uint64_t taken = batches_at[link.a] | batches_at[link.b];
    const std::uint64_t lowest_free = ~taken & (taken + 1);
    batches_at[link.a] |= lowest_free;
    batches_at[link.b] |= lowest_free;
    batch_of.push_back(std::countr_one(taken));
  }

  const Adjacency members = Adjacency::members(batch_of, kMostBatches + 1);
  std::vector<Link> sorted;
  sorted.reserve(links_.size());
  batch_starts_.push_back(0);
  for (std::uint32_t batch = 0; batch <= kMostBatches; ++batch) {
    for (const std::uint32_t index : members[batch]) sorted.push_back(links_[index]);
    if (batch < kMostBatches && !members[batch].empty()) batch_starts_.push_back(sorted.size());
  }
  links_ = std::move(sorted);
}

// With one pass per substep the multipliers start at zero and need not be kept (Macklin and others,
// "Small Steps in Physics Simulation", 2019).
void ClothLinks::project(std::span<const Link> links, float* points, float inverse_square_seconds) {
  for (const Link& link : links) {
    const Vec3 a = position_of(points + link.a, {}, 0), b = position_of(points + link.b, {}, 0);
    const float distance = max(length(b - a), 1e-9f);
    const float resistance =
        link.a_mobility + link.b_mobility + link.compliance * inverse_square_seconds;
    const Vec3 pull = (b - a) * ((distance - link.length) / (distance * resistance));
    put_triple(a + pull * link.a_mobility, points + link.a);
    put_triple(b - pull * link.b_mobility, points + link.b);
  }
}

void ClothLinks::project(float* points, float seconds, const Parallel& parallel) const {
  const float inverse_square_seconds = 1 / (seconds * seconds);
  const std::span<const Link> all = links_;
  for (std::size_t batch = 0; batch + 1 < batch_starts_.size(); ++batch) {
    const std::uint32_t first = batch_starts_[batch];
    parallel.for_ranges(
        batch_starts_[batch + 1] - first, kLinkNs, [&](std::uint32_t begin, std::uint32_t end) {
          project(all.subspan(first + begin, end - begin), points, inverse_square_seconds);
        });
  }
  project(all.subspan(batch_starts_.back()), points, inverse_square_seconds);
}

}  // namespace rigscale
