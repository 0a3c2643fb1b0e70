// Constants, which become controls when an animator may set them.

#include <algorithm>
#include <bit>

#include "engine/nodes/catalog.h"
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

template <std::size_t kParams>
NodeType value_type(PortType type) {
  return {.name = "value_" + std::string(name_of(type)),
          .outputs = {{"value", type}},
          .params = kParams,
          .light = [](const KernelOptions&) { return LightKernel{copy_params<kParams>}; },
          .light_cost_ns = 1};
}

}  // namespace

std::vector<CatalogEntry> value_types() {
  return {
      {.type = value_type<1>(PortType::scalar)},
      {.type = value_type<3>(PortType::vec3)},
      {.type = value_type<4>(PortType::quat)},
      {.type = value_type<12>(PortType::matrix)},
  };
}

Ref add_value(Graph& graph, std::string name, float value) {
  static const NodeType& type = node_type("value_scalar");
  return graph.add({type, std::move(name), {}, params_of(value)});
}
Ref add_value(Graph& graph, std::string name, const Vec3& value) {
  static const NodeType& type = node_type("value_vec3");
  return graph.add({type, std::move(name), {}, params_of(value)});
}
Ref add_value(Graph& graph, std::string name, const Quat& value) {
  static const NodeType& type = node_type("value_quat");
  return graph.add({type, std::move(name), {}, params_of(value)});
}
Ref add_value(Graph& graph, std::string name, const Affine& value) {
  static const NodeType& type = node_type("value_matrix");
  return graph.add({type, std::move(name), {}, params_of(value)});
}

}  // namespace rigscale
