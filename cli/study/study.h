// A sweep as plain values: what was asked, the machine, the points and their runs so far.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/study/protocol.h"
#include "cli/study/settings.h"
#include "probes/memory/bandwidth.h"
#include "probes/topology/host.h"
#include "probes/topology/topology.h"
#include "reports/result/result.h"

namespace rigscale::cli {

using reports::Status;

// The command line laid over the plan, checked.
struct SweepSpec {
  std::vector<std::string> command;
  std::string plan_name, plan_description;
  std::map<std::string, std::string> labels;

  bool plays = false;             // it is a sweep of `play`, and has those axes too
  std::vector<Content> contents;  // one per RIG
  // Every axis, with its values in the order typed. Those of `threads` may still hold "max".
  std::map<std::string, std::vector<std::string>> axes;

  std::optional<int> frames, repeats;
  double budget_s = 30;
  std::optional<double> timeout_s;

  std::optional<std::vector<int>> cpus;
  std::vector<std::string> events;
  bool basic_counters = false;
  std::filesystem::path topology_file, sysroot;
  bool allow_system_changes = false;
  bool dry_run = false;
};

// The machine that points are planned for.
struct Machine {
  probes::Topology topology;  // within --cpus
  probes::Host host;
  probes::Sysroot sysroot;  // where the knobs are
  // The topology is that of --topology or, in a dry run, of --sysroot; not this machine's.
  bool described = false;
};

struct Point {
  std::size_t rig = 0;  // index into SweepSpec::contents
  Settings settings;
  Status status = Status::kPlanned;
  std::string reason;
  std::vector<std::string> notes;  // how a setting was met

  probes::Topology topology;  // what the point may use; an axis may narrow it
  std::vector<probes::CpuId> cpus;
  bool pinned = false;
  std::string smt_method = "as-found";       // or "kernel" or "placement"
  std::vector<probes::NodeId> memory_nodes;  // where its pages should land; empty if anywhere
  probes::Maybe<probes::Bandwidth> ceiling =
      probes::Unavailable{"it is measured when the sweep ends"};

  std::optional<std::size_t> baseline;  // the point with one thread and all else equal
  std::size_t description = 0;          // index into Study::rigs
  std::string workload;
  std::vector<Run> runs;
  std::optional<reports::FrameSummary> summary;  // of `runs`; kept up to date by add_run

  int threads() const { return static_cast<int>(number_setting(settings, "threads")); }
  void add_run(Run run);
};

struct DescribedRig {
  std::string name;  // as typed
  double resolution = 1;
  Description description;
};

struct Study {
  SweepSpec spec;
  Machine machine;
  std::vector<DescribedRig> rigs;
  std::vector<Point> points;
  std::vector<std::string> warnings;

  std::string started;   // ISO 8601
  double elapsed_s = 0;  // over all sittings of a resumed sweep
  double estimated_s = 0;
  bool complete = false;
};

// The axes whose value differs between points, in the table's order.
std::vector<std::string> swept_axes(const Study& study);

// Such as "biped threads=2 simd=scalar", naming `axes` only.
std::string point_name(const Study& study, const Point& point,
                       const std::vector<std::string>& axes);

}  // namespace rigscale::cli
