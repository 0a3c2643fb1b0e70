// What a sweep and the child process of one run say to each other.
//
// The child is `rigscale run-child`. Names that the user typed go on its command line, since they
// need not be UTF-8; the rest of the request is one JSON document on its standard input. It answers
// on kReportDescriptor in lines: an empty line is a sign of life, and any other is a whole report
// that replaces the one before.
//
// Parent and child may be different builds. A reader ignores fields that it does not know and gives
// absent ones their defaults; kProtocolVersion rises only when a field changes its meaning.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/io/console.h"
#include "cli/study/settings.h"
#include "rigs/load.h"

namespace rigscale::cli {

inline constexpr int kProtocolVersion = 1;
inline constexpr int kReportDescriptor = 3;

// What is evaluated, apart from the axes.
struct Content {
  std::string rig;  // as typed
  std::string animation;
  std::vector<std::string> plugins;
  std::vector<std::string> hidden;  // names of outputs
  ReplayOptions replay;
  // Set for a run of `play`, whose `rig` may name sets too: the options of cli/play, by flag.
  std::optional<std::map<std::string, std::string>> play;
};

// Which counters a run reads. An empty reason means that they are wanted.
struct CounterPlan {
  std::string no_core_counters, no_likwid = "not asked for";
  std::vector<std::string> likwid_groups;
  int packages = 1;
  bool split_packages = false;  // a package has several NUMA nodes
};

struct RunRequest {
  Content content;
  Settings settings;

  // Instead of a run: checks that this many characters fit in `memory_bytes`, and describes them.
  int describe_characters = 0;
  std::uint64_t memory_bytes = UINT64_MAX;

  std::vector<int> cpus;  // empty leaves the affinity alone
  bool pinned = false;    // thread i runs on cpus[i]
  int repeat = 0;         // how many runs the point already has
  std::vector<std::string> events;
  CounterPlan counters;

  int frames = 0;  // 0 times as many as fill `seconds`, and keeps `most_samples` of them
  double seconds = 0;
  int most_samples = 0;

  // After the timed frames, others are traced: see child/traced_frames.h.
  bool traced = false;
  std::vector<int> core_of_cpu;  // by OS number; equal for the hardware threads of one core
};

// One RIG argument at one resolution. Sizes are summed over the rigs of a+b.
struct Description {
  std::string workload;
  std::uint64_t nodes = 0, edges = 0, vertices = 0;
  std::string motion;
  Work work;
  std::vector<std::string> outputs, warnings;
  std::vector<std::string> files;  // those that it was read from
  // Rough times on one thread, only for planning.
  double setup_s = 0, frame_s = 0;
  double draw_setup_s = 0, draw_frame_s = 0;  // more, if it is drawn
};

struct Run {
  std::vector<double> frames_ms;
  int frames_timed = 0;  // more than were kept, if frames are very short
  std::string workload;  // as Description::workload
  std::string checksum;
  double nodes_evaluated = 0, nodes_excess = 0;  // per frame
  double load_ms = 0, compile_ms = 0;
  std::optional<double> plan_miss_ms, peak_rss_mb;
  std::map<std::string, std::string> used;  // what the child found in force: "simd", "allocator"
  // See child/run_probes.h; never null. Any texts in its `notes` go to the point, and those in its
  // `warnings` to the sweep.
  std::shared_ptr<const Json> probes;
  std::string picture;  // a PNG in base64, from one run of each rig that is drawn

  // Set by the parent.
  double started_s = 0, wall_s = 0;
};

struct RunReport {
  enum class Status : std::uint8_t {
    kDone,
    kSkipped,  // the machine cannot give a setting
    kRefused,  // bad input
    kFailed,
  };
  Status status = Status::kDone;
  std::string reason;
  std::optional<Description> description;
  std::optional<Run> run;
};

// The words after the executable's name.
std::vector<std::string> child_arguments(const Content& content);

// The readers throw std::runtime_error for another version or a malformed document.
std::string write_request(const RunRequest& request);
RunRequest read_request(const std::string& text, Content content);
std::string write_report(const RunReport& report);
RunReport read_report(const std::string& text);

// A run without its frame times, as reports and saved results hold it.
Json run_details(const Run& run);
Run read_run(const Json& details, const Json& frames_ms);

}  // namespace rigscale::cli
