// The parts of reading a glTF document into a model. Every fault is a BadFile.
#pragma once

#include <cstdint>

#include "rigs/import/gltf/accessors.h"
#include "rigs/import/model/model.h"

namespace rigscale::gltf {

struct Source {
  Field root;
  Buffers& buffers;
  Accessors& accessors;
  MemoryBudget& memory;
};

// Each step needs those above it.
void read_nodes(const Source& source, asset::Model& model);
void read_skins(const Source& source, asset::Model& model);
// Meshes that no shown node uses are left empty.
void read_meshes(const Source& source, asset::Model& model);
void read_animations(const Source& source, asset::Model& model);

// Names only help the reader, so one of the wrong type is ignored.
inline std::string optional_name(const Field& name) {
  return std::string(name.is_text() ? name.text() : "");
}

}  // namespace rigscale::gltf
