// Measures where a frame's time goes, by node type or by node.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/compile/program.h"

namespace rigscale {

struct TypeTime {
  std::string type;
  Category category;
  std::uint32_t count = 0;      // nodes of this type
  std::uint32_t evaluated = 0;  // of those, how many a playback frame runs
  double frame_ms = 0;          // the median over the frames, on one thread
};

// Plays `frames` frames at 24 fps on the calling thread, as the compiled scheduler would, timing
// each batch and each deformer's share of each tile. The clock's own cost is taken out. The
// costliest type comes first.
std::vector<TypeTime> time_by_type(const std::shared_ptr<const Program>& program, int frames);

// The same measurement in microseconds for each node, by its id in the graph. Light nodes run in
// batches, so those of one type and mode share their time equally. Nodes that playback skips are
// timed in frames that run everything, and those that no output needs get 0.
std::vector<double> time_by_node(const std::shared_ptr<const Program>& program, int frames);

}  // namespace rigscale
