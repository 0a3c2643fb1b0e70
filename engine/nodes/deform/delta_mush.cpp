// Delta mush (Mancewicz and others, 2014): smooths a deformed mesh, then restores its rest detail
// in a frame at each smoothed vertex.
#include "engine/nodes/catalog.h"
#include "engine/nodes/deform/checks.h"
#include "engine/nodes/deform/deformers.h"
#include "engine/nodes/deform/rings.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/nodes/deform/delta_mush.cpp"
#include <hwy/foreach_target.h>

#include "engine/nodes/deform/gather-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rigscale::HWY_NAMESPACE {
namespace {

template <class F>
class DeltaMush final : public Kernel {
 public:
  explicit DeltaMush(const NodeView& node)
      : DeltaMush(node, vertex_rings(node.indices("triangles"), node.shape().count)) {}

  // Smoothing goes to and fro between the output and the state, and ends in the state.
  void run(const NodeContext& context) const override {
    const float* from = context.input(0);
    for (std::uint32_t left = iterations_; left > 0; --left) {
      float* to = left % 2 == 1 ? context.state() : context.output();
      for_vertex_ranges<F>(
          context.parallel(), shape_, pass_ns_,
          [&](std::uint32_t first, std::uint32_t end) { smooth(from, to, first, end); });
      from = to;
    }
    for_vertex_ranges<F>(context.parallel(), shape_, pass_ns_,
                         [&](std::uint32_t first, std::uint32_t end) {
                           add_detail(from, context.output(), first, end);
                         });
  }

 private:
  DeltaMush(const NodeView& node, const Adjacency& rings)
      : shape_(node.shape()),
        iterations_(node.params()[0]),
        rings_(rings, shape_),
        shares_(block_count(shape_) * kBlockVertices),
        pass_ns_(rings_.cost_ns() + shape_.count * vertex_ns<F>(1, 0.15f)) {
    for (std::uint32_t vertex = 0; vertex < shape_.count; ++vertex) {
      shares_[vertex] = 0.5f / rings[vertex].size();
    }
    bind(node.floats("positions"));
    info.cost_ns = 30 + pass_ns_ * (iterations_ + 1.5);
    info.state_floats = points_floats(shape_);
    info.bytes = rings_.bytes() + bytes_of(shares_, details_) + 3 * points_bytes(shape_);
    info.parallel = tile_count(shape_) > 1;
  }

  HWY_FLATTEN void smooth(const float* from, float* to, std::uint32_t first,
                          std::uint32_t end) const {
    const float* shares = shares_.data();
    for (std::uint32_t vertex = first; vertex < end; vertex += kWidth<F>) {
      auto ring = rings_.reader(from, vertex);
      Vec3T<F> sum = ring.next();
      for (std::uint32_t left = ring.size() - 1; left > 0; --left) sum = sum + ring.next();
      const Vec3T<F> centre = load_point<F>(from + bare_offset(vertex));
      store_point(centre * F(0.5f) + sum * load<F>(shares + vertex), to + bare_offset(vertex));
    }
  }

  HWY_INLINE AffineT<F> frame_at(const float* smoothed, std::uint32_t vertex) const {
    const Vec3T<F> centre = load_point<F>(smoothed + bare_offset(vertex));
    auto ring = rings_.reader(smoothed, vertex);
    const Vec3T<F> a = ring.next() - centre;
    return triangle_frame(centre, a, ring.next() - centre);
  }

  HWY_FLATTEN void add_detail(const float* smoothed, float* out, std::uint32_t first,
                              std::uint32_t end) const {
    const float* details = details_.data();
    for (std::uint32_t vertex = first; vertex < end; vertex += kWidth<F>) {
      const Vec3T<F> detail = load_point<F>(details + bare_offset(vertex));
      store_point(transform_point(frame_at(smoothed, vertex), detail), out + bare_offset(vertex));
    }
  }

  void bind(std::span<const float> rest) {
    details_ = in_blocks(rest);
    AlignedVector<float> smoothed = details_, spare(details_.size());
    for (std::uint32_t i = 0; i < iterations_; ++i) {
      smooth(smoothed.data(), spare.data(), 0, shape_.count);
      smoothed.swap(spare);
    }
    for (std::uint32_t vertex = 0; vertex < shape_.count; vertex += kWidth<F>) {
      float* detail = &details_[bare_offset(vertex)];
      const AffineT<F> frame = frame_at(smoothed.data(), vertex);
      store_point(within_frame(frame, load_point<F>(detail) - frame.origin()), detail);
    }
  }

  Shape shape_;
  std::uint32_t iterations_;
  Gather<F> rings_;
  AlignedVector<float> shares_;   // of each neighbour in a vertex's next position
  AlignedVector<float> details_;  // laid out as points
  double pass_ns_;
};

using DeltaMushKernels = KernelPair<DeltaMush>;

}  // namespace
}  // namespace rigscale::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rigscale {
namespace {

void check_delta_mush(const NodeView& node) {
  check_bare_points(node);
  checked_count(node, "number of iterations", 0, 1, 100);
  check_float_count(node, "positions", std::size_t{3} * node.shape().count);
  check_triangles(node);
}

}  // namespace

std::vector<CatalogEntry> delta_mush_types() {
  return {
      {.type = {.name = "delta_mush",
                .category = Category::deformer,
                .inputs = {{"points", PortType::points}},
                .outputs = {{"points", PortType::points}},
                .params = 1,
                .validate = check_delta_mush,
                .prepare = RIGSCALE_PREPARE(DeltaMushKernels)},
       .float_arrays = {"positions"},
       .index_arrays = {"triangles"}},
  };
}

Ref add_delta_mush(Graph& graph, std::string name, Ref points, const Surface& rest,
                   std::uint32_t iterations) {
  static const NodeType& type = node_type("delta_mush");
  return graph.add({.type = type,
                    .name = std::move(name),
                    .inputs = {points},
                    .params = {static_cast<float>(iterations)},
                    .shape = shape_of(graph, points),
                    .arrays = without_nulls(
                        {{{"positions", rest.positions}}, {{"triangles", rest.triangles}}})});
}

}  // namespace rigscale
#endif
