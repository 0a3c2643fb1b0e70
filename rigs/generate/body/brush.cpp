#include "rigs/generate/body/brush.h"

#include <numeric>

#include "rigs/generate/body/loft.h"

namespace rigscale {

Region paint_region(const std::vector<float>& positions, const Brush& brush) {
  std::vector<std::uint32_t> vertices;
  std::vector<float> weights;
  for (std::size_t vertex = 0; vertex < positions.size() / 3; ++vertex) {
    const Vec3 point = vec3_at(positions, vertex);
    if (abs(point.y - brush.centre.y) >= brush.radii.y) continue;
    const float strength = brush.strength(point);
    if (strength == 0) continue;
    vertices.push_back(vertex);
    weights.push_back(strength);
  }
  return {share(std::move(vertices)), share(std::move(weights))};
}

BlendTarget paint_target(const std::vector<float>& positions, const Brush& brush) {
  const Region region = paint_region(positions, brush);
  BlendTarget target{.vertices = *region.vertices};
  target.deltas.reserve(3 * target.vertices.size());
  for (const float weight : *region.weights) append(target.deltas, brush.move * weight);
  return target;
}

Region solid_region(std::uint32_t first, std::uint32_t count) {
  std::vector<std::uint32_t> vertices(count);
  std::iota(vertices.begin(), vertices.end(), first);
  return {share(std::move(vertices)), share(std::vector<float>(count, 1))};
}

}  // namespace rigscale
