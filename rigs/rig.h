// A rig ready to compile: its graph, and what a sweep needs to know to play it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/graph/graph.h"

namespace rigscale {

enum class Motion : std::uint8_t {
  none,       // the rest pose
  animation,  // one of the file's own
  seeded,     // made up, since the file has none
  preset,
};

struct Rig {
  std::string name;
  Graph graph;
  Motion motion = Motion::none;
  float start_s = 0, end_s = 0;         // the range that playback loops over
  std::vector<std::string> animations;  // all that the file holds
  std::string animation;                // the one in the graph
  std::string drag_control;             // what --scenario drag moves: a finger, if there is one
  std::vector<std::string> warnings;
};

}  // namespace rigscale
