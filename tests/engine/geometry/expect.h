// Runs a node for every instruction set, and compares its points with expected ones.
#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <vector>

#include "engine/nodes/simd.h"
#include "tests/support/lone_node.h"

namespace rigscale::test {

inline std::vector<SimdTarget> supported_targets() {
  std::vector<SimdTarget> targets = simd_targets();
  std::erase_if(targets, [](const SimdTarget& simd) { return !simd.supported; });
  return targets;
}

inline void expect_near(const Points& actual, const Points& expected, float tolerance = 1e-5f) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const Vec3 a = actual[i], e = expected[i];
    ASSERT_LE(std::hypot(a.x - e.x, a.y - e.y, a.z - e.z), tolerance)
        << "vertex " << i << " is at " << a.x << ' ' << a.y << ' ' << a.z << ", not " << e.x << ' '
        << e.y << ' ' << e.z;
  }
}

inline void expect_points(const Workbench& bench, const Points& positions,
                          const Points& normals = {}, float tolerance = 1e-5f) {
  for (const SimdTarget& simd : supported_targets()) {
    SCOPED_TRACE(simd.name);
    LoneNode node(bench, simd.target);
    node.run();
    expect_near(node.positions(), positions, tolerance);
    expect_near(node.normals(), normals, tolerance);
  }
}

// `add` puts one faulty node, named "bad", on a workbench.
template <class Function>
void expect_rejected(const std::string& reason, const Function& add) {
  Workbench bench;
  add(bench);
  EXPECT_THAT([&] { validate(bench.graph); },
              testing::ThrowsMessage<GraphError>(
                  testing::AllOf(testing::HasSubstr("bad"), testing::HasSubstr(reason))));
}

inline IndexArray indices(std::vector<std::uint32_t> values) { return share(std::move(values)); }
inline FloatArray floats(std::vector<float> values) { return share(std::move(values)); }

// Turns about z by `radians`, then moves.
inline Affine about_z(float radians, const Vec3& origin = {}) {
  const float c = std::cos(radians), s = std::sin(radians);
  return Affine::from_columns({c, s, 0}, {-s, c, 0}, {0, 0, 1}, origin);
}

inline Points moved(const Affine& matrix, Points points) {
  for (Vec3& point : points) point = transform_point(matrix, point);
  return points;
}

}  // namespace rigscale::test
