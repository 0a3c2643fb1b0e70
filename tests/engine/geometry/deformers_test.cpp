// Each deformer against values worked out by hand or by the textbook method.
#include <rapidcheck.h>

#include "tests/engine/geometry/expect.h"
#include "tests/support/geometry_cases.h"

namespace rigscale::test {
namespace {

const float kRootHalf = std::sqrt(0.5f);

Affine scaling(float x, float y, float z) {
  return Affine::from_columns({x, 0, 0}, {0, y, 0}, {0, 0, z}, {});
}

Region everywhere(std::uint32_t count) {
  std::vector<std::uint32_t> vertices(count);
  std::iota(vertices.begin(), vertices.end(), 0);
  return {share(vertices), share(std::vector(count, 1.0f))};
}

TEST(Mesh, GivesItsPointsAndNormals) {
  const Points positions = Tube(37, 5).points, normals = moved(about_z(1), positions);
  Workbench bench;
  add_mesh(bench.graph, "mesh", share(floats_of(positions)), share(floats_of(normals)));
  expect_points(bench, positions, normals, 0);
}

TEST(Mesh, MayBeEmptyUnderAnyDeformer) {
  Workbench bench;
  const Ref none = bench.points({});
  add_mesh(bench.graph, "mesh", floats({}));
  expect_points(bench, {});
  add_linear_skin(bench.graph, "skin", none, bench.matrices({}), {4});
  expect_points(bench, {});
  add_blend_shapes(bench.graph, "shapes", none, bench.scalars({}), {});
  expect_points(bench, {});
  add_delta_mush(bench.graph, "mush", none, {}, 2);
  expect_points(bench, {});
  add_normals(bench.graph, "normals", none, nullptr);
  expect_points(bench, {});
  add_wrap(bench.graph, "wrap", none, {});
  expect_points(bench, {});
}

TEST(TransformPoints, KeepsNormalsSquareToTheSurfaceAndOutsideAMirror) {
  Workbench bench;
  const Ref in = bench.points({{1, 1, 3}}, {{kRootHalf, kRootHalf, 0}});
  add_transform_points(bench.graph, "node", in, bench.matrix(scaling(-4, 3, 1)));
  expect_points(bench, {{-4, 3, 3}}, {{-0.6f, 0.8f, 0}});
}

TEST(LinearSkin, BlendsPositionsAndNormals) {
  Workbench bench;
  const Ref in = bench.points({{1, 0, 0}}, {{1, 0, 0}});
  const Ref palette = bench.matrices({about_z(0), about_z(kPi / 2, {0, 0, 2})});
  add_linear_skin(bench.graph, "node", in, palette, {2, indices({1, 0}), floats({0.5f, 0.5f})});
  expect_points(bench, {{0.5f, 0.5f, 1}}, {{kRootHalf, kRootHalf, 0}}, 3e-5f);
}

TEST(LinearSkin, TidiesWeights) {
  Workbench bench;
  const Ref in = bench.points(Points(3, {0, 0, 0}));
  const Ref palette = bench.matrices({about_z(0, {1, 0, 0}), about_z(0, {0, 1, 0})});
  // A repeated joint and a sum of 5; a wild joint without weight; no weight at all.
  add_linear_skin(bench.graph, "node", in, palette,
                  {3, indices({0, 1, 0, 99, 0, 99, 1, 0, 0}), floats({1, 1, 3, 0, 7, 0, 0, 0, 0})});
  expect_points(bench, {{0.8f, 0.2f, 0}, {1, 0, 0}, {0, 1, 0}}, {}, 1e-7f);
}

TEST(LinearSkin, MatchesASumInDoublePrecision) {
  const GeometryCase random("linear_skin", 1500, 20, true, 7);
  const NodeView node = random.bench.graph.node(random.bench.graph.node_count() - 1);
  const auto& in = random.bench.values.at(node.inputs()[0].node);
  const auto& palette = random.bench.values.at(node.inputs()[1].node);
  const std::size_t influences = node.params()[0];
  Points expected;
  for (std::uint32_t vertex = 0; vertex < node.shape().count; ++vertex) {
    const Vec3 p = position_of(in.data(), node.shape(), vertex);
    std::array<double, 3> sum{};
    double total = 0;
    for (std::size_t i = 0; i < influences; ++i) {
      const double weight = node.floats("weights")[vertex * influences + i] + (i == 0 ? 1e-30 : 0);
      const float* row = &palette[12 * node.indices("joints")[vertex * influences + i]];
      for (int r = 0; r < 3; ++r, row += 4) {
        sum[r] += weight * (1.0 * row[0] * p.x + 1.0 * row[1] * p.y + 1.0 * row[2] * p.z + row[3]);
      }
      total += weight;
    }
    expected.push_back({float(sum[0] / total), float(sum[1] / total), float(sum[2] / total)});
  }
  expect_points(random.bench, expected, {}, 1e-4f);
}

TEST(SkinOrder, GroupsJointSetsAndOtherwiseKeepsTheOrder) {
  const SkinWeights skin{2, indices({3, 1, 0, 5, 1, 3, 0, 2}), floats({1, 1, 1, 0, 2, 1, 1, 0})};
  EXPECT_THAT(skin_order(skin), testing::ElementsAre(1, 3, 0, 2));
}

TEST(DualQuaternionSkin, TurnsHalfWayAboutThePivotWithoutShrinking) {
  Workbench bench;
  const Ref in = bench.points({{3, 0, 0}}, {{1, 0, 0}});
  // A quarter turn about the line through (2, 0, 0), and a rise of 2 along it.
  const Ref palette = bench.matrices({about_z(0), about_z(kPi / 2, {2, -2, 2})});
  add_dual_quaternion_skin(bench.graph, "node", in, palette, {2, indices({0, 1}), floats({1, 1})});
  expect_points(bench, {{2 + kRootHalf, kRootHalf, 1}}, {{kRootHalf, kRootHalf, 0}}, 5e-5f);
}

TEST(DualQuaternionSkin, BlendsTheShortWayRound) {
  for (int quarters = -12; quarters <= 12; ++quarters) {
    const float middle = quarters / 4.0f;
    Workbench bench;
    const Ref in = bench.points({{1, 0, 0}});
    const Ref palette = bench.matrices({about_z(middle - 0.5f), about_z(middle + 0.5f)});
    add_dual_quaternion_skin(bench.graph, "node", in, palette,
                             {2, indices({0, 1}), floats({1, 1})});
    expect_points(bench, {{std::cos(middle), std::sin(middle), 0}}, {}, 5e-5f);
  }
}

TEST(BlendShapes, AddWeightedDeltasAcrossTiles) {
  Points positions(2000, {1, 1, 1}), normals(2000, {0, 0, 1});
  Workbench bench;
  const Ref in = bench.points(positions, normals);
  const std::vector<BlendTarget> targets{
      {{3, 1999}, {1, 0, 0, 0, 2, 0}}, {}, {{3}, {0, 0, 1}, {-0.5f, 0, 0}}, {{4}, {9, 9, 9}}};
  add_blend_shapes(bench.graph, "node", in, bench.scalars({0.5f, 1, -2, 0}), targets);
  positions[3] = {1.5f, 1, -1};
  positions[1999] = {1, 2, 1};
  normals[3] = {kRootHalf, 0, kRootHalf};
  expect_points(bench, positions, normals);
}

TEST(CorrectiveShapes, MultiplyTheirClampedDrivers) {
  Workbench bench;
  const Ref in = bench.points(Points(1, {0, 0, 0}));
  const std::vector<BlendTarget> targets{
      {{0}, {1, 0, 0}, {}, {0, 1}}, {{0}, {0, 1, 0}, {}, {0, 2}}, {{0}, {0, 0, 1}, {}, {3, 3}}};
  add_corrective_shapes(bench.graph, "node", in, bench.scalars({0.5f, 0.25f, 7, -1}), targets);
  expect_points(bench, {{0.125f, 0.5f, 0}});
}

TEST(Cluster, MovesItsRegionPartOfTheWay) {
  Workbench bench;
  const Ref in = bench.points(Points(3, {1, 0, 0}));
  add_cluster(bench.graph, "node", in, bench.matrix(about_z(kPi / 2, {0, 1, 0})),
              {indices({0, 2}), floats({1, 0.25f})});
  expect_points(bench, {{0, 2, 0}, {1, 0, 0}, {0.75f, 0.5f, 0}});
}

TEST(Bend, LaysTheAxisOnACircleAndCarriesOnStraight) {
  const Affine space = about_z(0.7f, {1, 2, 3});
  Workbench bench;
  const Ref in =
      bench.points(moved(space, {{-1, 1, 0}, {kPi / 2, 0.5f, 4}, {kPi, 0, 0}, {kPi + 1, 1, 0}}));
  // A quarter of a circle of radius 2 about (0, 2).
  add_bend_deformer(bench.graph, "node", in, bench.matrix(space), bench.scalar(kPi / 2), kPi,
                    everywhere(4));
  expect_points(
      bench,
      moved(space,
            {{-1, 1, 0}, {1.5f * kRootHalf, 2 - 1.5f * kRootHalf, 4}, {2, 2, 0}, {1, 3, 0}}));
}

TEST(Bend, DoesNothingWithoutAnAngle) {
  const Points points = Tube(20, 4).points;
  Workbench bench;
  const Ref in = bench.points(points);
  add_bend_deformer(bench.graph, "node", in, bench.matrix(about_z(0)), bench.scalar(0), 1,
                    everywhere(20));
  expect_points(bench, points, {}, 0);
}

TEST(Twist, GrowsAlongTheAxis) {
  const Affine space = about_z(-1, {0, 1, 0});
  Workbench bench;
  const Ref in = bench.points(moved(space, {{-1, 1, 0}, {1, 1, 0}, {5, 0, 2}}));
  add_twist_deformer(bench.graph, "node", in, bench.matrix(space), bench.scalar(kPi / 2), 2,
                     everywhere(3));
  expect_points(bench, moved(space, {{-1, 1, 0}, {1, kRootHalf, kRootHalf}, {5, -2, 0}}));
}

Points cage_points(const LatticeDivisions& divisions) {
  const std::vector<float> cage = lattice_cage(divisions);
  Points points;
  for (std::size_t i = 0; i < cage.size() / 3; ++i) points.push_back(triple_at(cage, i));
  return points;
}

TEST(Lattice, ReproducesAnAffineMapOfItsCage) {
  const Affine map = about_z(0.4f, {0.1f, 0, 0.3f}) * scaling(1, 2, 0.5f);
  const Points points{{0, 0, 0}, {1, 1, 1}, {0.2f, 0.9f, 0.4f}};
  Workbench bench;
  const Ref in = bench.points(points);
  add_lattice(bench.graph, "node", in, bench.matrix(about_z(0)),
              bench.points(moved(map, cage_points({2, 5, 8}))), {2, 5, 8}, everywhere(3));
  expect_points(bench, moved(map, points));
}

TEST(Lattice, WeighsAControlPointByBernsteinPolynomials) {
  Points cage = cage_points({3, 2, 2});
  cage[1].y += 1;  // its weight is 2 s (1 - s) (1 - t) (1 - u)
  Workbench bench;
  const Ref in = bench.points({{1, 2, 1}, {2, -9, 0}});
  add_lattice(bench.graph, "node", in, bench.matrix(scaling(4, 4, 4)), bench.points(cage),
              {3, 2, 2}, everywhere(2));
  expect_points(bench, {{1, 2 + 4 * 0.375f * 0.5f * 0.75f, 1}, {2, -9 + 4 * 0.5f, 0}});
}

TEST(Wrap, StretchesWithItsTriangleButKeepsItsHeight) {
  const Points rest{{0, 0, 0}, {1, 0, 0}, {0, 1, 0}};
  const Affine turn = rigid(axis_angle({0.6f, 0, 0.8f}, 2.0f), {1, 2, 3});
  const std::vector<std::uint32_t> triangle{0};
  Workbench bench;
  add_wrap(bench.graph, "node", bench.points(moved(turn * scaling(2, 3, 9), rest), rest),
           bind_wrap({share(floats_of(rest)), indices({1, 2, 0})}, std::vector{0.25f, 0.5f, -0.1f},
                     triangle));
  expect_points(bench, moved(turn, {{0.5f, 1.5f, -0.1f}}));
}

TEST(DeltaMush, FollowsARigidMotionWithAllItsDetail) {
  Tube tube(1200, 21);
  Random random(3);
  for (Vec3& point : tube.points) point.y += random.uniform(0, 0.01f);
  const Points posed = moved(about_z(1, {0.1f, 0.2f, 0.3f}), tube.points);
  for (const std::uint32_t iterations : {1, 2, 5}) {
    Workbench bench;
    add_delta_mush(bench.graph, "node", bench.points(posed), tube.surface(), iterations);
    expect_points(bench, posed);
  }
}

TEST(DeltaMush, SpreadsASpikeAsItsSmoothingDoes) {
  // A flat regular grid has no detail away from its border, so this shows the smoothing alone.
  constexpr std::uint32_t kSide = 13, kMiddle = kSide * kSide / 2;
  Tube grid(kSide * kSide, kSide);
  for (std::uint32_t i = 0; i < kSide * kSide; ++i) {
    const std::uint32_t row = i / kSide;
    grid.points[i] = {float(i % kSide), float(row), 0};
  }
  Points posed = grid.points;
  posed[kMiddle].z = 1;
  Workbench bench;
  add_delta_mush(bench.graph, "node", bench.points(posed), grid.surface(), 2);
  LoneNode node(bench, best_simd_target().target);
  node.run();
  // After one pass the spike is 1/2 and each of its six neighbours 1/12.
  EXPECT_NEAR(node.positions()[kMiddle].z, 1 / 4.0 + 1 / 24.0, 1e-6);
  EXPECT_NEAR(node.positions()[kMiddle + 1].z, 1 / 24.0 + (1 / 2.0 + 2 / 12.0) / 12, 1e-6);
}

TEST(Normals, MatchASumOverTrianglesOnAnyMesh) {
  EXPECT_TRUE(rc::check([](std::uint64_t seed, bool irregular) {
    Random random(seed);
    Tube tube(1 + random.below(150), 3 + seed % 20);
    if (irregular) tube.scramble(random);
    for (Vec3& point : tube.points) point = point + Vec3{random.uniform(), random.uniform(), 0};
    Points sums(tube.points.size(), {0, 0, 0});
    for (std::size_t i = 0; i < tube.triangles.size(); i += 3) {
      const std::uint32_t* corner = &tube.triangles[i];
      const Vec3 a = tube.points[corner[0]], b = tube.points[corner[1]], c = tube.points[corner[2]];
      for (int k = 0; k < 3; ++k) sums[corner[k]] = sums[corner[k]] + cross(b - a, c - a);
    }
    Workbench bench;
    add_normals(bench.graph, "node", bench.points(tube.points, tube.points), share(tube.triangles));
    LoneNode node(bench, best_simd_target().target);
    node.run();
    RC_ASSERT(floats_of(node.positions()) == floats_of(tube.points));
    const Points normals = node.normals();
    for (std::size_t i = 0; i < sums.size(); ++i) {
      RC_ASSERT(length(normals[i] * length(sums[i]) - sums[i]) < 1e-4f);
    }
  }));
}

TEST(Deformers, RejectBadData) {
  const Points three(3, {0, 0, 0});
  const auto skin = [&](const SkinWeights& weights) {
    return [=](Workbench& b) {
      add_linear_skin(b.graph, "bad", b.points(three), b.matrices({about_z(0)}), weights);
    };
  };
  expect_rejected("names joint 1", skin({1, indices({0, 1, 0}), floats({1, 1, 1})}));
  expect_rejected("names joint 1", skin({1, indices({0, 1, 0}), floats({1, 0, 1})}));
  expect_rejected("negative", skin({1, indices({0, 0, 0}), floats({1, -1, 1})}));
  expect_rejected("'weights' has 0", skin({1, indices({0, 0, 0})}));
  expect_rejected("influences is 0", skin({}));

  const auto shapes = [&](const std::vector<BlendTarget>& targets, bool corrective = false) {
    return [=](Workbench& b) {
      const auto add = corrective ? add_corrective_shapes : add_blend_shapes;
      add(b.graph, "bad", b.points(three), b.scalars({1, 1}), targets);
    };
  };
  expect_rejected("vertex 3", shapes({{{3}, {0, 0, 0}}}));
  expect_rejected("rising", shapes({{{1, 1}, {0, 0, 0, 0, 0, 0}}}));
  expect_rejected("does not divide", shapes({{{1}, {0, 0}}, {{1}, {0, 0, 0, 0}}}));
  expect_rejected("only 2 weights", shapes({{}, {}, {}}));
  expect_rejected("index 2", shapes({{.drivers = {2}}}, true));
  expect_rejected("one driver", shapes({{}}, true));

  expect_rejected("'normals' has 1", [](Workbench& b) {
    add_mesh(b.graph, "bad", floats({1, 2, 3}), floats({1}));
  });
  expect_rejected("cannot carry normals", [&](Workbench& b) {
    add_cluster(b.graph, "bad", b.points(three, three), b.matrix(about_z(0)), {});
  });
  expect_rejected("length is 0", [&](Workbench& b) {
    add_twist_deformer(b.graph, "bad", b.points(three), b.matrix(about_z(0)), b.scalar(1), 0, {});
  });
  expect_rejected("cage has 3", [&](Workbench& b) {
    add_lattice(b.graph, "bad", b.points(three), b.matrix(about_z(0)), b.points(three), {2, 2, 2},
                {});
  });
  expect_rejected("index 3", [&](Workbench& b) {
    add_wrap(b.graph, "bad", b.points(three), {indices({0, 1, 3}), floats({0, 0, 0})});
  });
  expect_rejected("iterations is 0", [&](Workbench& b) {
    add_delta_mush(b.graph, "bad", b.points(three), {share(floats_of(three))}, 0);
  });
  expect_rejected("three vertices", [&](Workbench& b) {
    add_normals(b.graph, "bad", b.points(three), indices({0, 1}));
  });
  EXPECT_THROW(bind_wrap({}, std::vector(3, 0.0f), std::vector(1, 0U)), GraphError);
}

}  // namespace
}  // namespace rigscale::test
