// Values for some of a mesh's vertices, in layers such as the targets of a blend shape, arranged so
// that a kernel finds those of one tile at once.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/graph/adjacency.h"
#include "engine/nodes/deform/storage.h"

namespace rigscale {

struct SparseLayer {
  std::span<const std::uint32_t> vertices;  // rising
  std::span<const float> values;            // `components` for each
};

// An item is `width` consecutive vertices, of which the layer has at least one; the others get
// zeros. Its values lie component by component, `width` floats each.
class SparseLayers {
 public:
  // The items of one layer in one tile.
  struct Run {
    std::uint32_t layer, first, end;
  };

  SparseLayers(std::span<const SparseLayer> layers, std::uint32_t components, Shape shape,
               std::uint32_t width);

  // Indices for run(), by rising layer.
  std::span<const std::uint32_t> runs_in(std::uint32_t tile) const { return by_tile_[tile]; }
  Run run(std::uint32_t index) const { return runs_[index]; }
  // For each item, the offset of its first vertex from the start of its tile.
  const std::uint16_t* offsets() const { return offsets_.data(); }
  const float* values() const { return values_.data(); }

  std::size_t item_count() const { return offsets_.size(); }
  std::size_t bytes() const { return bytes_of(runs_, offsets_, values_); }

 private:
  Adjacency by_tile_;
  std::vector<Run> runs_;
  std::vector<std::uint16_t> offsets_;
  AlignedVector<float> values_;
};

}  // namespace rigscale
