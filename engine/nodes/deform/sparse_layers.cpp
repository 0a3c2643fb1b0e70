#include "engine/nodes/deform/sparse_layers.h"

namespace rigscale {

static_assert(points_floats({kTileVertices, true}) <= UINT16_MAX);

SparseLayers::SparseLayers(std::span<const SparseLayer> layers, std::uint32_t components,
                           Shape shape, std::uint32_t width) {
  const std::uint32_t lane_bits = width - 1;
  const auto starts_item = [&](const SparseLayer& layer, std::size_t i) {
    return i == 0 || (layer.vertices[i] ^ layer.vertices[i - 1]) > lane_bits;
  };
  std::size_t items = 0;
  for (const SparseLayer& layer : layers) {
    for (std::size_t i = 0; i < layer.vertices.size(); ++i) items += starts_item(layer, i);
  }
  offsets_.reserve(items);
  values_.resize(items * components * width);

  std::vector<std::uint32_t> tile_of_run;
  for (std::uint32_t index = 0; index < layers.size(); ++index) {
    const SparseLayer& layer = layers[index];
    for (std::size_t i = 0; i < layer.vertices.size(); ++i) {
      const std::uint32_t vertex = layer.vertices[i];
      if (i == 0 || vertex / kTileVertices != tile_of_run.back()) {
        const auto item = static_cast<std::uint32_t>(offsets_.size());
        runs_.push_back({index, item, item});
        tile_of_run.push_back(vertex / kTileVertices);
      }
      if (starts_item(layer, i)) {
        offsets_.push_back(vertex_offset(shape, vertex % kTileVertices & ~lane_bits));
        ++runs_.back().end;
      }
      float* lane = &values_[(offsets_.size() - 1) * components * width + (vertex & lane_bits)];
      for (std::size_t c = 0; c < components; ++c) {
        lane[c * width] = layer.values[i * components + c];
      }
    }
  }
  by_tile_ = Adjacency::members(tile_of_run, tile_count(shape));
}

}  // namespace rigscale
