// A rig without its animation: what a cached mesh is a function of, together with a pose.
//
// Each animation curve becomes a control, and every control that is a plain value is zeroed, so
// all shots of one character share one base rig. It keeps only what its outputs need, and no names.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/cache/key.h"
#include "engine/graph/graph.h"

namespace rigscale::cache {

struct BaseRig {
  Graph graph;                          // has no outputs if nothing can be cached
  std::vector<NodeId> control_sources;  // for each of its controls, the node of the whole rig
  std::vector<std::size_t> outputs;     // for each of its outputs, that of the whole rig
  // The shown outputs of the whole rig that it lacks, since they depend on earlier frames.
  std::vector<std::size_t> with_history;
};

// `shown` has a flag for each output of `rig`, which must be valid.
BaseRig make_base_rig(const Graph& rig, const std::vector<bool>& shown);

// For each plug-in type, by name, the hash of its library.
using PluginHashes = std::map<std::string, Key>;

// Of all that decides what a pose evaluates to, the kernels' version included. Throws a GraphError
// if a plug-in type is not among `plugins`.
Key rig_hash(const Graph& base, const PluginHashes& plugins);

}  // namespace rigscale::cache
