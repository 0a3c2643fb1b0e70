// Cloth and hair against closed forms, and their promises about time.
#include "tests/engine/geometry/expect.h"
#include "tests/support/geometry_cases.h"

namespace rigscale::test {
namespace {

constexpr float kFrame = 1 / 24.0f;

LoneNode best(const Workbench& bench) { return {bench, best_simd_target().target}; }

void play(LoneNode& node, int frames) {
  for (int frame = 0; frame < frames; ++frame) node.run(frame * kFrame);
}

// 16 curves side by side along z, each straight along `segment`.
Points comb(std::uint32_t points, const Vec3& segment) {
  Points all(kBlockVertices * points);
  for (std::uint32_t curve = 0; curve < kBlockVertices; ++curve) {
    for (std::uint32_t i = 0; i < points; ++i) {
      all[curve_vertex(curve, i, points)] = Vec3{0, 0, 0.01f * curve} + segment * i;
    }
  }
  return all;
}

// A tube that hangs from its pinned first row, around a leg.
struct Skirt {
  Skirt() {
    tube.points = moved(about_z(-kPi / 2), tube.points);
    for (Vec3& point : tube.points) point.y *= 0.25f;
    std::vector<float> slack(tube.points.size(), 0.3f);
    std::fill_n(slack.begin(), tube.columns, 0.0f);
    const Ref goal = bench.points(tube.points);
    add_cloth(bench.graph, "skirt", goal, {tube.surface(), share(slack)},
              {bench.matrices({leg(0)}), {{0.8f, kLegRadius, kLegRadius}}});
  }

  static Affine hips(float time) {
    return about_z(0, {1.4f * time, 0.03f * std::sin(12 * time), 0});
  }
  static Affine leg(float time) {
    return hips(time) * about_z(-kPi / 2 + 0.6f * std::sin(6 * time));
  }
  void walk(LoneNode& node, float time) const {
    node.set_input(0, laid_out(moved(hips(time), tube.points)));
    node.set_input(1, floats_of(std::vector{leg(time)}));
    node.run(time);
  }

  static constexpr float kLegRadius = 0.09f;
  Tube tube{24 * 12, 24};
  Workbench bench;
};

TEST(Cloth, HangsAtTheStretchThatHookesLawGives) {
  // One loose corner straight below two pinned ones: two springs of compliance c share its weight.
  const Points rest{{0, 0, 0}, {0, 0, 0}, {0, -1, 0}};
  Workbench bench;
  const Ref goal = bench.points(rest);
  add_cloth(bench.graph, "node", goal,
            {.rest = {share(floats_of(rest)), indices({0, 1, 2})},
             .slack = floats({0, 0, 1}),
             .stretch_compliance = 0.01f,
             .gravity = 10,
             .substeps = 20},
            {bench.matrices({})});
  LoneNode node = best(bench);
  play(node, 120);
  expect_near(node.positions(), {rest[0], rest[1], {0, -1 - 10 * 0.01f / 2, 0}}, 5e-4f);
}

TEST(Cloth, FallsAsFarAsItsSlackOrOntoACapsule) {
  const Points rest{{5, 0, 0}, {0.5f, 0.3f, 0}};
  Workbench bench;
  const Ref goal = bench.points(rest);
  add_cloth(bench.graph, "node", goal, {{share(floats_of(rest))}, floats({0.1f, 1})},
            {bench.matrices({about_z(0)}), {{1, 0.1f, 0.3f}}});
  expect_points(bench, {{5, -0.1f, 0}, {0.5f, 0.2f, 0}}, {}, 1e-4f);
}

TEST(Cloth, StaysOutOfAWalkingLegAndKeepsItsSize) {
  const Skirt skirt;
  LoneNode node = best(skirt.bench);
  for (int frame = 0; frame < 96; ++frame) {
    const float time = frame * kFrame;
    skirt.walk(node, time);
    const Points points = node.positions();
    for (const Vec3& local : moved(inverse(Skirt::leg(time)), points)) {
      ASSERT_GT(length(local - Vec3{clamp(local.x, 0, 0.8f), 0, 0}), Skirt::kLegRadius - 1e-4f);
    }
    float stretch = 0;
    const auto& corners = skirt.tube.triangles;
    for (std::size_t i = 0; i < corners.size(); i += 3) {
      const std::uint32_t a = corners[i], b = corners[i + 1];
      stretch +=
          length(points[a] - points[b]) / length(skirt.tube.points[a] - skirt.tube.points[b]);
    }
    ASSERT_NEAR(3 * stretch / corners.size(), 1, 0.05) << "frame " << frame;
  }
}

TEST(Simulation, DoesNotDriftDuringADrag) {
  const Skirt skirt;
  for (const int frames : {1, 6}) {
    LoneNode node = best(skirt.bench);
    for (int frame = 0; frame < frames; ++frame) skirt.walk(node, frame * kFrame);
    const float time = (frames - 1) * kFrame;
    const auto before = floats_of(node.positions());
    node.set_input(0, laid_out(moved(about_z(0.2f), skirt.tube.points)));
    node.run(time);
    EXPECT_NE(floats_of(node.positions()), before);
    skirt.walk(node, time);
    EXPECT_EQ(floats_of(node.positions()), before);
  }
}

TEST(Simulation, KeepsItsHistoryOnlyOverShortStepsForward) {
  const Skirt skirt;
  const auto at_one_second = [&](const std::vector<float>& earlier_times, bool reset = false) {
    LoneNode node = best(skirt.bench);
    for (const float time : earlier_times) skirt.walk(node, time);
    if (reset) node.reset();
    skirt.walk(node, 1);
    return floats_of(node.positions());
  };
  const auto cold = at_one_second({});
  EXPECT_NE(at_one_second({0.9f, 0.95f}), cold);
  EXPECT_EQ(at_one_second({0.9f, 0.95f}, true), cold);
  EXPECT_EQ(at_one_second({0, 0.05f}), cold);
  EXPECT_EQ(at_one_second({1, 1.05f}), cold);
}

TEST(HairGuides, SagUntilTheSpringCarriesTheWeight) {
  // The tip of one stiff segment comes to rest in line with the goal lowered by gravity /
  // stiffness.
  Workbench bench;
  const Ref goal = bench.points(comb(2, {0.4f, 0, 0}));
  add_hair_guides(bench.graph, "node", goal, {.points = 2, .tip_stiffness = 100, .gravity = 30},
                  {bench.matrices({})});
  LoneNode node = best(bench);
  play(node, 120);
  expect_near(node.positions(), comb(2, {0.32f, -0.24f, 0}), 1e-4f);
}

TEST(HairGuides, LagBehindAShakeButKeepRootsAndLengths) {
  const Points rest = comb(8, {0, -0.04f, 0});
  Workbench bench;
  const Ref goal = bench.points(rest);
  add_hair_guides(bench.graph, "node", goal, {}, {bench.matrices({})});
  LoneNode node = best(bench);
  float farthest = 0;
  for (int frame = 0; frame < 72; ++frame) {
    const Points posed = moved(about_z(0, {0.05f * std::sin(0.4f * frame), 0, 0}), rest);
    node.set_input(0, laid_out(posed));
    node.run(frame * kFrame);
    const Points points = node.positions();
    for (std::size_t i = 0; i < points.size(); ++i) {
      const bool root = i < kBlockVertices;
      const Vec3 anchor = root ? posed[i] : points[i - kBlockVertices];
      ASSERT_NEAR(length(points[i] - anchor), root ? 0 : 0.04, 1e-6);
      farthest = std::max(farthest, length(points[i] - posed[i]));
    }
  }
  EXPECT_GT(farthest, 0.005f);
  EXPECT_LT(farthest, 0.1f);
}

TEST(HairGuides, RestOnACollider) {
  Workbench bench;
  const Ref goal = bench.points(comb(2, {0.4f, 0, 0}));
  const Affine along_z = Affine::from_columns({0, 0, 1}, {0, 1, 0}, {-1, 0, 0}, {0.4f, -0.2f, -1});
  add_hair_guides(bench.graph, "node", goal, {.points = 2, .tip_stiffness = 1},
                  {bench.matrices({along_z}), {{2, 0.15f, 0.15f}}});
  LoneNode node = best(bench);
  play(node, 48);
  const Vec3 tip = node.positions().back();
  EXPECT_NEAR(std::hypot(tip.x - 0.4f, tip.y + 0.2f), 0.15, 2e-3);
  EXPECT_GT(tip.y, -0.2f);
}

TEST(HairStrands, BlendGuidesAndTurnOffsetsWithTheRoots) {
  // Guides 0, 1 and 2 share the parabola (i, i * i / 10, 0) from three roots.
  const Points roots{{0, 0, 0}, {1, 0, 0}, {0, 0, 1}};
  Points rest(kBlockVertices * 4, {0, 0, 0});
  for (std::uint32_t guide = 0; guide < 3; ++guide) {
    for (std::uint32_t i = 0; i < 4; ++i) {
      rest[curve_vertex(guide, i, 4)] = roots[guide] + Vec3{float(i), i * i / 10.0f, 0};
    }
  }
  std::vector<std::uint32_t> guides;
  std::vector<float> weights;
  Points offsets;
  for (std::uint32_t strand = 0; strand < kBlockVertices; ++strand) {
    guides.insert(guides.end(), {0, 1, 2});
    weights.insert(weights.end(), {0.5f, 0.2f, 0.3f});
    offsets.insert(offsets.end(), 7, {0, 0.01f * strand, 0});
  }
  const Affine pose = rigid(axis_angle({0.6f, 0, 0.8f}, 2.0f), {1, 2, 3});
  Workbench bench;
  add_hair_strands(bench.graph, "node", bench.points(moved(pose, rest)),
                   {share(floats_of(rest)), 4, 7, share(guides), share(weights), offsets, true});
  LoneNode node = best(bench);
  node.run();

  const Points points = moved(inverse(pose), node.positions()), tangents = node.normals();
  const auto order = curve_order(kBlockVertices, 7);
  const std::uint32_t* strand = &order[5 * 7];
  // Catmull-Rom passes through the guides' points, and is exact for a parabola between inner ones.
  for (const int i : {0, 2, 3, 4, 6}) {
    expect_near({points[strand[i]]}, {{0.2f + i / 2.0f, 0.05f + i * i / 40.0f, 0.3f}});
  }
  for (int i = 0; i < 7; ++i) {
    const int end = std::max(i, 1);
    const Vec3 segment = points[strand[end]] - points[strand[end - 1]];
    expect_near({tangents[strand[i]]}, {normalize(transform_vector(pose, segment))});
  }
}

TEST(Effects, RejectBadData) {
  const Points curves = comb(2, {1, 0, 0});
  const FloatArray rest = share(floats_of(curves));
  expect_rejected("'slack' has 1", [&](Workbench& b) {
    add_cloth(b.graph, "bad", b.points(curves), {{rest}, floats({1})}, {b.matrices({})});
  });
  expect_rejected("'capsules' has 3", [&](Workbench& b) {
    add_hair_guides(b.graph, "bad", b.points(curves), {.points = 2}, {b.matrices({}), {{1, 1, 1}}});
  });
  expect_rejected("whole bundles", [&](Workbench& b) {
    add_hair_guides(b.graph, "bad", b.points(curves), {.points = 3}, {b.matrices({})});
  });
  expect_rejected("substeps is 0", [&](Workbench& b) {
    add_hair_guides(b.graph, "bad", b.points(curves), {.points = 2, .substeps = 0},
                    {b.matrices({})});
  });
  expect_rejected("index 16", [&](Workbench& b) {
    add_hair_strands(
        b.graph, "bad", b.points(curves),
        {rest, 2, 2, share(std::vector(48, 16U)), share(std::vector(48, 0.0f)), curves});
  });
}

}  // namespace
}  // namespace rigscale::test
