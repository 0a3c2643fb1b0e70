// What the axes of a point come to, inside the child.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "engine/compile/program.h"
#include "engine/eval/scene.h"
#include "probes/memory/numa_plan.h"

namespace rigscale::cli {

enum class Scenario : std::uint8_t { playback, drag, scrub, edit };
inline constexpr std::array<std::string_view, 4> kScenarioNames{"playback", "drag", "scrub",
                                                                "edit"};

struct RunSetup {
  int threads = 1;
  int characters = 1;
  double resolution = 1;
  double pace_fps = 0;
  Scenario scenario = Scenario::playback;
  std::vector<probes::NodeId> memory_nodes;  // where pages should land; empty if anywhere
  std::vector<probes::NodeTeam> teams;       // empty for one pool of all the threads
  CompileOptions compile;
  SceneOptions scene;
  std::map<std::string, std::string> used;  // becomes Run::used
};

}  // namespace rigscale::cli
