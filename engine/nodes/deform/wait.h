// A needless dependency between meshes, such as rigs gather over the years. It lets a benchmark run
// the same deformers in sequence or side by side.
#pragma once

#include <string>

#include "engine/graph/graph.h"

namespace rigscale {

// `points` unchanged, once the points `first` have been evaluated. Per vertex.
Ref add_wait(Graph& graph, std::string name, Ref points, Ref first);

}  // namespace rigscale
