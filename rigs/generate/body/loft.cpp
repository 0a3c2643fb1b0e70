#include "rigs/generate/body/loft.h"

#include <algorithm>

namespace rigscale {
namespace {

// Each round of corner cutting doubles the rings; six leave no facet that shows in the shading.
constexpr int kRoundings = 6;
// A closed end keeps a pinhole this share of its width, so that no triangle is without area.
constexpr float kPinhole = 0.01f;

Ring between(const Ring& a, const Ring& b, float t) {
  return {lerp(a.centre, b.centre, t), lerp(a.across, b.across, t), lerp(a.ahead, b.ahead, t)};
}

Ring pinched(const Ring& ring) {
  return {ring.centre, ring.across * kPinhole, ring.ahead * kPinhole};
}

// Chaikin's scheme, which unlike a spline through the rings never overshoots them.
std::vector<Ring> cut_corners(const std::vector<Ring>& rings) {
  std::vector<Ring> cut{rings.front()};
  for (std::size_t i = 0; i + 1 < rings.size(); ++i) {
    if (i > 0) cut.push_back(between(rings[i], rings[i + 1], 0.25f));
    if (i + 2 < rings.size()) cut.push_back(between(rings[i], rings[i + 1], 0.75f));
  }
  cut.push_back(rings.back());
  return cut;
}

float surface_distance(const Ring& a, const Ring& b) {
  const Vec3 rise = b.centre - a.centre, wider = b.across - a.across, deeper = b.ahead - a.ahead;
  return sqrt(dot(rise, rise) + 0.5f * (dot(wider, wider) + dot(deeper, deeper)));
}

Ring ring_of(const Patch& patch, float u) {
  Ring ring = patch.loft.ring(lerp(patch.first, patch.last, u));
  if (patch.lift == 0) return ring;
  // A hem curls in over a length equal to the lift, which gives a garment thickness.
  const float hem = 1 - min(min(u, 1 - u) * patch.length() / patch.lift, 1.0f);
  const float lift = patch.lift * (1 - 0.9f * hem * hem);
  ring.across = ring.across + normalize(ring.across) * lift;
  ring.ahead = ring.ahead + normalize(ring.ahead) * lift;
  return ring;
}

// A mirrored patch goes round the other way, so that its triangles still face outwards.
float unmirrored(const Patch& patch, float v) { return patch.side < 0 ? 1 - v : v; }

SinCos<float> bearing_of(const Patch& patch, float v) {
  const float angle = (unmirrored(patch, v) - 0.5f) * patch.arc;
  return sin_cos(angle - patch.front_bias * sin_cos(angle).sin);
}

Vec3 point_on(const Patch& patch, const Ring& ring, SinCos<float> bearing, float u, float v) {
  Vec3 point = ring.centre + ring.ahead * bearing.cos + ring.across * bearing.sin;
  if (patch.sculpt) point = patch.sculpt(point, u, unmirrored(patch, v));
  if (patch.side < 0) point.x = -point.x;
  return point;
}

}  // namespace

Loft::Loft(std::vector<Section> sections, Ends ends, const Vec3& front, const Vec3& axis) {
  for (std::size_t i = 0; i < sections.size(); ++i) {
    const Vec3 path = sections[std::min(i + 1, sections.size() - 1)].centre -
                      sections[std::max<std::size_t>(i, 1) - 1].centre;
    const Affine frame = aim_frame(sections[i].centre, dot(axis, axis) > 0 ? axis : path, front);
    rings_.push_back(
        {frame.origin(), frame.column(2) * sections[i].width, frame.column(1) * sections[i].depth});
  }
  if (ends == Ends::closed) {
    rings_.insert(rings_.begin(), pinched(rings_.front()));
    rings_.push_back(pinched(rings_.back()));
  }
  for (int round = 0; round < kRoundings; ++round) rings_ = cut_corners(rings_);

  distances_.push_back(0);
  for (std::size_t i = 1; i < rings_.size(); ++i) {
    distances_.push_back(distances_.back() + surface_distance(rings_[i - 1], rings_[i]));
  }
}

Ring Loft::ring(float u) const {
  const float distance = u * length();
  const auto next = std::upper_bound(distances_.begin() + 1, distances_.end() - 1, distance);
  const std::size_t i = next - distances_.begin();
  return between(rings_[i - 1], rings_[i], (distance - next[-1]) / max(*next - next[-1], kTiny));
}

float Loft::u_at_height(float y) const {
  const auto above = std::find_if(rings_.begin(), rings_.end() - 1,
                                  [&](const Ring& ring) { return ring.centre.y >= y; });
  return distances_[above - rings_.begin()] / length();
}

Loft dome(const Vec3& centre, float radius, const Vec3& axis, float angle) {
  constexpr int kSections = 24;
  const Vec3 pole = normalize(axis);
  std::vector<Section> sections;
  for (int i = 0; i < kSections; ++i) {
    const auto [sin, cos] = sin_cos(angle * lerp(kPinhole, 1 - kPinhole, i / (kSections - 1.0f)));
    sections.push_back({centre + pole * (radius * cos), radius * sin, radius * sin});
  }
  const Vec3 front = abs(pole.z) > abs(pole.y) ? Vec3{0, 1, 0} : Vec3{0, 0, 1};
  return {std::move(sections), Ends::open, front, -pole};
}

float Patch::girth() const {
  constexpr int kSamples = 8;
  float radii = 0;
  for (int i = 0; i < kSamples; ++i) {
    const Ring ring = ring_of(*this, (i + 0.5f) / kSamples);
    radii += rigscale::length(ring.across) + rigscale::length(ring.ahead);
  }
  return arc * radii / (2 * kSamples);
}

Vec3 Patch::point(float u, float v) const {
  return point_on(*this, ring_of(*this, u), bearing_of(*this, v), u, v);
}

void Patch::append_positions(std::vector<float>& positions) const {
  std::vector<SinCos<float>> bearings(grid.columns);
  for (std::uint32_t column = 0; column < grid.columns; ++column) {
    bearings[column] = bearing_of(*this, v_of(column));
  }
  for (std::uint32_t row = 0; row < grid.rows; ++row) {
    const float u = u_of(row);
    const Ring ring = ring_of(*this, u);
    for (std::uint32_t column = 0; column < grid.columns; ++column) {
      append(positions, point_on(*this, ring, bearings[column], u, v_of(column)));
    }
  }
}

void Patch::append_triangles(std::uint32_t first_vertex,
                             std::vector<std::uint32_t>& triangles) const {
  for (std::uint32_t row = 0; row + 1 < grid.rows; ++row) {
    const std::uint32_t start = first_vertex + row * grid.columns;
    for (std::uint32_t column = 0; column < quads_per_row(); ++column) {
      const std::uint32_t here = start + column;
      const std::uint32_t beside = column + 1 < grid.columns ? here + 1 : start;
      for (const std::uint32_t corner : {here, beside, beside + grid.columns, here,
                                         beside + grid.columns, here + grid.columns}) {
        triangles.push_back(corner);
      }
    }
  }
}

std::uint32_t Patch::triangle_at(float u, float v) const {
  const float along = u * (grid.rows - 1), around = v * quads_per_row();
  const std::uint32_t row = std::min<std::uint32_t>(along, grid.rows - 2);
  const std::uint32_t column = std::min<std::uint32_t>(around, quads_per_row() - 1);
  return 2 * (row * quads_per_row() + column) + (along - row > around - column ? 1 : 0);
}

Patch mirrored(Patch left) {
  left.side = -1;
  return left;
}

}  // namespace rigscale
