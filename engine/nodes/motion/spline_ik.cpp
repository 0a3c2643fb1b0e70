// Spline inverse kinematics, for spines, necks and ribbons. The table holds the bones' lengths.

#include <algorithm>

#include "engine/nodes/catalog.h"
#include "engine/nodes/motion/motion.h"
#include "engine/nodes/motion/params.h"

namespace rigscale {
namespace {

// The curve is measured as this many straight pieces. On a quarter circle they stray from it by
// about a thousandth of the radius.
constexpr int kPieces = 16;

class SplineIk final : public Kernel {
 public:
  explicit SplineIk(std::span<const float> lengths) : lengths_(lengths.begin(), lengths.end()) {
    info.cost_ns = 80 + 25.0 * lengths.size();
    info.bytes = (4 + lengths.size()) * sizeof(Affine);
  }

  void run(const NodeContext& context) const override {
    std::array<Vec3, 4> p;
    for (int i = 0; i < 4; ++i) p[i] = affine_at(context.input(i)).origin();
    std::array<Vec3, kPieces + 1> points;
    for (int i = 0; i <= kPieces; ++i) {
      const float t = static_cast<float>(i) / kPieces, s = 1 - t;
      points[i] =
          p[0] * (s * s * s) + p[1] * (3 * s * s * t) + p[2] * (3 * s * t * t) + p[3] * (t * t * t);
    }
    const Vec3 first_up = affine_at(context.input(0)).column(1);
    const Vec3 last_up = affine_at(context.input(3)).column(1);

    Vec3 joint = p[0];
    int piece = 0;
    float piece_length = length(points[1] - points[0]), into_piece = 0;
    for (std::size_t bone = 0; bone < lengths_.size(); ++bone) {
      // Bones that run past the end of the curve carry on along its last piece.
      for (into_piece += lengths_[bone]; into_piece > piece_length && piece + 1 < kPieces;) {
        into_piece -= piece_length;
        ++piece;
        piece_length = length(points[piece + 1] - points[piece]);
      }
      const Vec3 goal = points[piece] + normalize(points[piece + 1] - points[piece]) * into_piece;
      const float roll = (static_cast<float>(bone) + 0.5f) / static_cast<float>(lengths_.size());
      const Affine frame = aim_frame(joint, goal - joint, lerp(first_up, last_up, roll));
      store_affine(frame, context.output() + 12 * bone);
      joint = joint + frame.column(0) * lengths_[bone];
    }
  }

 private:
  std::vector<float> lengths_;
};

void validate_lengths(const NodeView& node) {
  const auto lengths = node.params();
  if (lengths.size() != node.shape().count ||
      std::ranges::any_of(lengths, [](float l) { return l <= 0; })) {
    node.reject("it needs one length above 0 for each bone.");
  }
}

}  // namespace

std::vector<CatalogEntry> spline_ik_types() {
  using enum PortType;
  return {
      {.type = {.name = "spline_ik",
                .inputs = {{"start", matrix},
                           {"start_handle", matrix},
                           {"end_handle", matrix},
                           {"end", matrix}},
                .outputs = {{"bones", matrices}},
                .has_table = true,
                .validate = validate_lengths,
                .prepare =
                    [](const NodeView& node, const KernelOptions&) {
                      return std::make_unique<SplineIk>(node.params());
                    }},
       .complete = [](NodeSpec& node, Shape) { node.shape.count = node.params.size(); }},
  };
}

Ref add_spline_ik(Graph& graph, std::string name, const std::array<Ref, 4>& controls,
                  std::vector<float> lengths) {
  static const NodeType& type = node_type("spline_ik");
  const Shape shape{static_cast<std::uint32_t>(lengths.size())};
  return graph.add(
      {type, std::move(name), {controls.begin(), controls.end()}, std::move(lengths), 0, shape});
}

}  // namespace rigscale
