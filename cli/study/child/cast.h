// The rigs of one RIG argument, loaded and compiled.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "cli/study/child/run_setup.h"
#include "cli/study/protocol.h"
#include "rigs/rig.h"

namespace rigscale::cli {

// What a sweep calls a node that others wait on: a heavy one by its name, a light one by its part.
struct Labels {
  std::vector<std::string> texts;
  std::vector<std::uint32_t> of_node;  // by place in the Program
};

struct Role {
  std::shared_ptr<const Program> program;  // shared by all its characters
  float start_s = 0, end_s = 0;
  std::optional<std::size_t> drag_control;
  std::vector<std::size_t> hidden_outputs;
  Labels labels;  // only if the run is traced
};

Role make_role(const Rig& rig, std::shared_ptr<const Program> program, const Content& content);

struct Cast {
  std::vector<Role> roles;
  std::vector<std::string> prefixes;  // for each role, what tells its names from the others'
  std::vector<Graph> graphs;          // for each role, only if the run has a pose cache
  Description description;            // has the graphs' sizes only if the request is to describe
  double load_ms = 0, compile_ms = 0;
};

// Throws std::invalid_argument for bad input, or if the characters to describe would not fit.
Cast load_cast(const RunRequest& request, const RunSetup& setup);

// The `workload` of a sweep's points, when no output is hidden.
std::string scene_workload(const std::vector<Rig>& rigs);

// The most that this process has had resident.
std::optional<double> peak_rss_mb();

}  // namespace rigscale::cli
