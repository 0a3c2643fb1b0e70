// XPBD cloth that is tethered to a goal and kept out of capsules. Prediction and collision run in
// vector lanes; the links scatter their results, so every instruction set shares their scalar code.
#include "engine/nodes/catalog.h"
#include "engine/nodes/deform/checks.h"
#include "engine/nodes/effects/cloth_links.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/nodes/effects/cloth.cpp"
#include <hwy/foreach_target.h>

#include "engine/nodes/effects/particles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rigscale::HWY_NAMESPACE {
namespace {

template <class F>
class ClothKernel final : public Simulation {
 public:
  explicit ClothKernel(const NodeView& node)
      : Simulation(node),
        links_(node, node.params()[kOwnParams], node.params()[kOwnParams + 1]),
        slack_(block_count(shape()) * kBlockVertices) {
    std::ranges::copy(node.floats("slack"), slack_.begin());
    const double substeps = node.params()[0];
    const double particles_ns = (8 * moves() + 2.5 * collision_tests()) * vertex_ns<F>(1, 0.08f);
    pass_ns_ = particles_ns / substeps / 2;
    info.cost_ns = 100 + particles_ns + substeps * links_.cost_ns();
    info.bytes += links_.bytes() + bytes_of(slack_);
    info.parallel = shape().count >= kFewestThreadedVertices;
  }

 private:
  // A frame has over a hundred passes, which in a smaller cloth are too short to hand out.
  static constexpr std::uint32_t kFewestThreadedVertices = 16384;

  void advance(const NodeContext& context, const Step& step) const override {
    const Parallel parallel = info.parallel ? context.parallel() : Parallel();
    float* const predicted = context.output();
    for (std::uint32_t index = 0; index < step.substeps; ++index) {
      const Substep<F> substep(step, index);
      for_vertex_ranges<F>(
          parallel, shape(), pass_ns_,
          [&](std::uint32_t first, std::uint32_t end) { predict(substep, predicted, first, end); });
      links_.project(predicted, step.seconds, parallel);
      for_vertex_ranges<F>(
          parallel, shape(), pass_ns_,
          [&](std::uint32_t first, std::uint32_t end) { confine(substep, predicted, first, end); });
    }
  }

  HWY_FLATTEN void predict(const Substep<F>& substep, float* predicted, std::uint32_t first,
                           std::uint32_t end) const {
    for (std::uint32_t vertex = first; vertex < end; vertex += kWidth<F>) {
      const std::size_t offset = bare_offset(vertex);
      const auto loose = load<F>(&slack_[vertex]) > F(0);
      store_point(select(loose, substep.predict(offset), substep.goal(offset)), predicted + offset);
    }
  }

  // Collision comes last: cloth may overstep its slack, but must not show the body through.
  HWY_FLATTEN void confine(const Substep<F>& substep, const float* predicted, std::uint32_t first,
                           std::uint32_t end) const {
    for (std::uint32_t vertex = first; vertex < end; vertex += kWidth<F>) {
      const std::size_t offset = bare_offset(vertex);
      const F slack = load<F>(&slack_[vertex]);
      const Vec3T<F> goal = substep.goal(offset);
      const Vec3T<F> stray = load_point<F>(predicted + offset) - goal;
      const Vec3T<F> tethered = goal + stray * min(slack / max(length(stray), F(1e-9f)), F(1));
      substep.finish(offset, select(slack > F(0), substep.outside_colliders(tethered), goal));
    }
  }

  ClothLinks links_;
  AlignedVector<float> slack_;
  double pass_ns_;
};

using ClothKernels = KernelPair<ClothKernel>;

}  // namespace
}  // namespace rigscale::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rigscale {
namespace {

void check_cloth(const NodeView& node) {
  check_float_count(node, "positions", std::size_t{3} * node.shape().count);
  check_triangles(node);
  check_float_count(node, "slack", node.shape().count);
  for (const float slack : node.floats("slack")) check_range(node, "slack", slack, 0, 1e9f);
  for (const float compliance : node.params().subspan(Simulation::kOwnParams)) {
    check_range(node, "compliance", compliance, 0, 1e9f);
  }
}

}  // namespace

std::vector<CatalogEntry> cloth_types() {
  return {
      {.type = simulation_type("cloth", 2, check_cloth, RIGSCALE_PREPARE(ClothKernels)),
       .float_arrays = {"positions", "slack", "capsules"},
       .index_arrays = {"triangles"}},
  };
}

Ref add_cloth(Graph& graph, std::string name, Ref goal, const Cloth& cloth,
              const Colliders& colliders) {
  static const NodeType& type = node_type("cloth");
  return add_simulation(graph,
                        {.type = type,
                         .name = std::move(name),
                         .params = {static_cast<float>(cloth.substeps), cloth.damping,
                                    cloth.gravity, cloth.stretch_compliance, cloth.bend_compliance},
                         .arrays = {{{"positions", cloth.rest.positions}, {"slack", cloth.slack}},
                                    {{"triangles", cloth.rest.triangles}}}},
                        goal, colliders);
}

}  // namespace rigscale
#endif
