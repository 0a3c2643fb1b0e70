#include "engine/nodes/stand_in.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>

namespace rigscale {
namespace {

constexpr std::uint64_t kMultiplier = 0x9e3779b97f4a7c15;
// The work is always cut into pieces of about this size, so that the result is the same however
// the pieces are shared out.
constexpr double kPieceNs = 4'000;
constexpr double kBytesPerNs = 10;
constexpr float kMostCostUs = 1e9f, kMostKib = 1 << 24;

std::uint64_t mix(std::uint64_t x) { return std::rotl(x * kMultiplier, 23); }

// The parameters are the cost in microseconds and the buffer's size in KiB. Variant 1 is parallel.
class StandInKernel final : public Kernel {
 public:
  explicit StandInKernel(const NodeView& node)
      : steps_(std::llround(node.params()[0] * kStandInStepsPerUs)),
        reads_time_(node.type().reads_time) {
    info.state_floats = std::llround(node.params()[1] * 256.0);
    info.bytes = 2 * info.state_floats * sizeof(float);
    info.cost_ns = 10 + node.params()[0] * 1000.0 + info.bytes / kBytesPerNs;
    info.parallel = node.variant() == 1;
    pieces_ = 1 + static_cast<std::uint32_t>(std::min(info.cost_ns / kPieceNs, 4096.0));
  }

  void run(const NodeContext& context) const override {
    // Adding 0 makes -0 and +0 the same seed.
    const auto bits = [](float value) { return std::bit_cast<std::uint32_t>(value + 0.0f); };
    std::uint64_t seed = steps_ + (reads_time_ ? bits(context.time()) : 0);
    for (std::size_t i = 0; i < context.input_count(); ++i)
      seed = mix(seed + 1) + bits(*context.input(i));

    const auto run_pieces = [&](std::uint32_t begin, std::uint32_t end) {
      std::uint64_t sum = 0;
      for (std::uint32_t piece = begin; piece < end; ++piece)
        sum += run_piece(piece, seed, context.state());
      return sum;
    };
    std::uint64_t total = 0;
    if (info.parallel) {
      context.parallel().for_ranges(
          pieces_, info.cost_ns / pieces_, [&](std::uint32_t begin, std::uint32_t end) {
            std::atomic_ref(total).fetch_add(run_pieces(begin, end), std::memory_order_relaxed);
          });
    } else {
      total = run_pieces(0, pieces_);
    }
    *context.output() = static_cast<float>((mix(total) * kMultiplier) >> 40) * 0x1p-24f;
  }

 private:
  std::uint64_t run_piece(std::uint32_t piece, std::uint64_t seed, float* buffer) const {
    const auto cut = [&](std::uint64_t whole, std::uint32_t at) { return whole * at / pieces_; };
    std::uint64_t a = seed + piece, b = ~a;
    for (std::uint64_t step = cut(steps_, piece + 1) - cut(steps_, piece); step > 0; --step) {
      a = mix(a);
      b = mix(b);
    }
    const std::size_t end = cut(info.state_floats, piece + 1);
    for (std::size_t i = cut(info.state_floats, piece); i < end; ++i) buffer[i] = 1 - buffer[i];
    return a + 3 * b;
  }

  std::uint64_t steps_;
  std::uint32_t pieces_;
  bool reads_time_;
};

void validate_work(const NodeView& node) {
  const float cost_us = node.params()[0], kib = node.params()[1];
  if (cost_us < 0 || cost_us > kMostCostUs)
    node.reject("its cost must be from 0 to 1,000 seconds.");
  if (kib < 0 || kib >= kMostKib) node.reject("its buffer must be under 16 GiB.");
}

const NodeType& stand_in_type(bool reads_time, Safety safety) {
  static const std::vector<NodeType> types = [] {
    std::vector<NodeType> all;
    for (const Safety each : {Safety::safe, Safety::per_type, Safety::exclusive}) {
      for (const bool source : {false, true}) {
        constexpr std::array kNames{"stand_in", "stand_in_per_type", "stand_in_exclusive"};
        all.push_back({.name = kNames[static_cast<int>(each)],
                       .category = Category::stand_in,
                       .inputs = {{"input", PortType::scalar}},
                       .variadic = true,
                       .outputs = {{"result", PortType::scalar}},
                       .variants = 2,
                       .params = 2,
                       .reads_time = source,
                       .safety = each,
                       .validate = validate_work,
                       .prepare = [](const NodeView& node, const KernelOptions&) {
                         return std::make_unique<StandInKernel>(node);
                       }});
      }
    }
    return all;
  }();
  return types[2 * static_cast<std::size_t>(safety) + (reads_time ? 1 : 0)];
}

}  // namespace

Ref add_stand_in(Graph& graph, std::string name, std::vector<Ref> inputs, const StandIn& work) {
  const NodeType& type = stand_in_type(inputs.empty() && !work.is_static, work.safety);
  return graph.add({type,
                    std::move(name),
                    std::move(inputs),
                    {work.cost_us, static_cast<float>(work.bytes) / 1024},
                    work.parallel ? 1u : 0u});
}

}  // namespace rigscale
