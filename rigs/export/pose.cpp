#include "rigs/export/pose.h"

namespace rigscale {

PosedMesh posed_mesh(std::string name, PortType type, Shape shape, const float* floats,
                     const Topology& topology) {
  PosedMesh mesh{.name = std::move(name), .topology = topology};
  if (type == PortType::points) {
    mesh.positions.reserve(shape.count);
    for (std::uint32_t vertex = 0; vertex < shape.count; ++vertex) {
      mesh.positions.push_back(position_of(floats, shape, vertex));
      if (shape.normals) mesh.normals.push_back(normal_of(floats, shape, vertex));
    }
  } else if (type == PortType::matrix || type == PortType::matrices) {
    const float* end = floats + port_floats(type, shape);
    for (const float* matrix = floats; matrix != end; matrix += sizeof(Affine) / sizeof(float)) {
      mesh.positions.push_back({matrix[3], matrix[7], matrix[11]});
    }
  }
  return mesh;
}

std::vector<std::uint32_t> curve_segments(const PosedMesh& mesh) {
  const Topology& topology = mesh.topology;
  std::vector<std::uint32_t> ends;
  if (topology.strand_vertices == 0) return ends;
  const IndexArray& order = topology.strand_order;
  const std::uint32_t points = order ? order->size() : mesh.positions.size();
  for (std::uint32_t point = 1; point < points; ++point) {
    if (point % topology.strand_vertices == 0) continue;
    for (const std::uint32_t end : {point - 1, point}) ends.push_back(order ? (*order)[end] : end);
  }
  return ends;
}

}  // namespace rigscale
