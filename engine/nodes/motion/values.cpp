// Constants, which become controls when an animator may set them.

#include <algorithm>
#include <bit>

#include "engine/nodes/motion/motion.h"
#include "engine/nodes/motion/params.h"

namespace rigscale {
namespace {

template <std::size_t kParams>
void copy_params(const Batch& batch) {
  for (std::size_t node = 0; node < batch.count; ++node) {
    const std::uint32_t* record = batch.records + node * (1 + kParams);
    std::array<float, kParams> value;
    for (std::size_t i = 0; i < kParams; ++i) value[i] = std::bit_cast<float>(record[1 + i]);
    if constexpr (kParams == 12) {
      store_matrix_output(batch, affine_at(value.data()), record[0]);
    } else {
      std::ranges::copy(value, batch.values + record[0]);
    }
  }
}

template <PortType kType, class Value>
Ref add_constant(Graph& graph, std::string name, const Value& value) {
  constexpr std::size_t kParams = sizeof(Value) / sizeof(float);
  static const NodeType type{
      .name = "value_" + std::string(name_of(kType)),
      .outputs = {{"value", kType}},
      .params = kParams,
      .light = [](const KernelOptions&) { return LightKernel{copy_params<kParams>}; },
      .light_cost_ns = 1};
  return graph.add({type, std::move(name), {}, params_of(value)});
}

}  // namespace

Ref add_value(Graph& graph, std::string name, float value) {
  return add_constant<PortType::scalar>(graph, std::move(name), value);
}
Ref add_value(Graph& graph, std::string name, const Vec3& value) {
  return add_constant<PortType::vec3>(graph, std::move(name), value);
}
Ref add_value(Graph& graph, std::string name, const Quat& value) {
  return add_constant<PortType::quat>(graph, std::move(name), value);
}
Ref add_value(Graph& graph, std::string name, const Affine& value) {
  return add_constant<PortType::matrix>(graph, std::move(name), value);
}

}  // namespace rigscale
