// The built-in node types by name, each with what a rig file needs to spell a node of it.
//
// A new type is one file that defines `std::vector<CatalogEntry> NAME_types()`, and one line in
// catalog.cpp. Stand-in and plug-in types are made at run time, and are not here.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/graph/graph.h"

namespace rigscale {

struct CatalogEntry {
  NodeType type;
  std::vector<std::string> modes;  // the name of each variant; empty if there is none to choose
  std::vector<std::string> float_arrays, index_arrays;
  // Works out a node's Shape, or its variant, from its data and from the Shape of its first array
  // input. The node has not been validated. If this is null, array outputs have that Shape.
  void (*complete)(NodeSpec& node, Shape input) = nullptr;
};

// The entries last until the process ends.
const std::vector<CatalogEntry>& catalog();

// Null if there is no such type.
const CatalogEntry* find_in_catalog(std::string_view name);

// For a name that is known to be there.
const NodeType& node_type(std::string_view name);

// For CatalogEntry::complete: the x, y, z triples in one of a node's float arrays, if it has it.
std::uint32_t triples_in(const NodeSpec& node, std::string_view array);

}  // namespace rigscale
