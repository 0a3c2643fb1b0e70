// `rigscale run-child`: one run of one point, in a process of its own. See study/protocol.h.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/commands/command.h"
#include "cli/commands/replay.h"
#include "cli/io/output_file.h"
#include "cli/io/stopwatch.h"
#include "cli/study/axes/axis.h"
#include "cli/study/child/frame_loop.h"
#include "cli/study/child/run_probes.h"
#include "cli/study/child/traced_frames.h"

namespace rigscale::cli {
namespace {

using ReportStatus = RunReport::Status;

void send(const RunReport& report) { write_all(kReportDescriptor, write_report(report) + "\n"); }

// Tells the parent, a few times a second at most, that the run is getting somewhere.
class Heartbeat {
 public:
  void operator()() {
    constexpr double kPeriodSeconds = 0.25;
    if (since_last_.seconds() < kPeriodSeconds) return;
    write_all(kReportDescriptor, "\n");
    since_last_ = {};
  }

 private:
  Stopwatch since_last_;
};

// The description is sent before anything is evaluated, so that it survives a crashing node.
RunReport describe(const RunRequest& request, const RunSetup& setup) {
  const Stopwatch setting_up;
  const Cast cast = load_cast(request, setup);
  Description description = cast.description;
  description.setup_s = setting_up.seconds();
  send({.description = description});

  Stage stage(setup, {});
  stage.populate(cast, 1);
  Performance performance(stage, Scenario::playback);
  performance.restart();
  performance.play(1);
  description.setup_s = setting_up.seconds();
  const Stopwatch playing;
  performance.play(2);
  description.frame_s = playing.seconds();
  return {.description = description};
}

int frames_to_time(const RunRequest& request, double frame_s) {
  constexpr double kMostFrames = 1e6;
  if (request.frames > 0) return request.frames;
  return static_cast<int>(std::clamp<double>(request.seconds / frame_s, kLeastFrames, kMostFrames));
}

Outcome time_frames(const RunRequest& request, FrameLoop& loop, RunProbes& probes, Run& run) {
  probes.threads_started();
  TimedFrames timed{frames_to_time(request, loop.warm_up())};
  run.frames_ms.resize(timed.count);

  probes.before_frames();
  const Stopwatch wall;
  for (double& frame_ms : run.frames_ms) {
    frame_ms = loop.next_frame();
    timed.busy_s += frame_ms / 1000;
    timed.bytes_per_frame += static_cast<double>(loop.last_stats().bytes);
    run.nodes_evaluated += static_cast<double>(loop.last_stats().nodes_evaluated);
    run.nodes_excess += static_cast<double>(loop.last_stats().nodes_excess);
  }
  timed.wall_s = wall.seconds();
  timed.bytes_per_frame /= timed.count;
  Outcome held = probes.after_frames(timed, [&] { loop.next_frame(); });

  run.frames_timed = timed.count;
  run.nodes_evaluated /= timed.count;
  run.nodes_excess /= timed.count;
  if (request.frames == 0) run.frames_ms = thin_out(run.frames_ms, request.most_samples);
  return held;
}

RunReport measure(const RunRequest& request, const RunSetup& setup) {
  Heartbeat heartbeat;
  RunProbes probes(request, setup);
  // Threads come first, so that this one is on its own CPU when it first touches the rig.
  Stage stage(setup, [&](std::size_t team, int slot) { probes.thread_entry(team, slot); });
  if (stage.threads_seen() < setup.threads) {
    return {ReportStatus::kSkipped,
            fmt::format("threads={} skipped: only {} threads started. Raise the limit on "
                        "processes (ulimit -u, pids.max), or use fewer.",
                        setup.threads, stage.threads_seen())};
  }
  const Cast cast = load_cast(request, setup);
  stage.populate(cast, setup.characters, [&] { return load_cast(request, setup); });
  heartbeat();
  Performance performance(stage, setup.scenario);
  if (!performance.possible()) {
    return {ReportStatus::kSkipped, "scenario=drag skipped: this rig has no control to drag."};
  }

  Run run{.workload = cast.description.workload,
          .checksum = performance.checksum(std::ref(heartbeat)),
          .load_ms = cast.load_ms,
          .compile_ms = cast.compile_ms,
          .used = setup.used};
  FrameLoop loop(performance, setup.pace_fps, std::ref(heartbeat));
  const Outcome held = time_frames(request, loop, probes, run);
  if (!held) return {ReportStatus::kSkipped, held.reason()};
  if (performance.plan_misses() > 0) {
    run.plan_miss_ms = performance.plan_ms() / performance.plan_misses();
  }
  run.peak_rss_mb = peak_rss_mb();
  Json findings = probes.findings();
  if (request.traced) findings["trace"] = trace_for_losses(request, stage, loop, run);
  run.probes = std::make_shared<const Json>(std::move(findings));
  return {.run = std::move(run)};
}

// A parent of another build may send fewer axes, which then keep their defaults, but an axis or a
// value that this build does not know must not pass for one that it does.
void check_settings(const Settings& settings) {
  for (const auto& setting : settings) {
    const auto axis = std::find_if(all_axes().begin(), all_axes().end(),
                                   [&](const Axis& each) { return each.name == setting.first; });
    if (axis == all_axes().end()) {
      throw std::invalid_argument("this build has no axis --" + setting.first + ".");
    }
    axis->parse("--" + setting.first, setting.second);
  }
}

RunReport serve(const Arguments& arguments) {
  const std::string text(std::istreambuf_iterator<char>(std::cin), {});
  const RunRequest request = read_request(
      text, {arguments.operands.front(), arguments.text("--animation").value_or(""),
             arguments.all("--plugin"), arguments.all("--hide"), read_replay_options(arguments)});
  check_settings(request.settings);
  RunSetup setup;
  for (const Axis& axis : all_axes()) {
    if (axis.apply == nullptr || !request.settings.contains(axis.name)) continue;
    const Outcome applied = axis.apply(request, setup);
    if (!applied) return {ReportStatus::kSkipped, skip_reason(axis, request.settings, applied)};
  }
  return request.describe_characters > 0 ? describe(request, setup) : measure(request, setup);
}

ExitStatus run_child(const Arguments& arguments) {
  if (fcntl(kReportDescriptor, F_SETFD, FD_CLOEXEC) != 0) {
    throw std::invalid_argument("run-child is started by `rigscale sweep`, not by hand.");
  }
  // Ctrl-C reaches the whole process group, and it is the parent that acts on it.
  std::signal(SIGINT, SIG_IGN);
  // Started as /proc/self/exe, the process would be listed as "exe".
  prctl(PR_SET_NAME, "rigscale");
  try {
    send(serve(arguments));
  } catch (const std::invalid_argument& error) {
    send({ReportStatus::kRefused, error.what()});
  } catch (const std::bad_alloc&) {
    send({ReportStatus::kRefused, arguments.operands.front() +
                                      ": out of memory.\nUse a smaller rig or fewer characters, or "
                                      "raise the memory limit."});
  } catch (const std::exception& error) {
    send({ReportStatus::kFailed, error.what()});
  }
  return kDone;
}

}  // namespace

Command run_child_command() {
  std::vector<Option> options{
      {"--animation", "INDEX|NAME"}, {"--plugin", "LIB", "", true}, {"--hide", "OUTPUT", "", true}};
  for (const Option& option : replay_options()) options.push_back(option);
  return {.name = "run-child", .operands = {"RIG"}, .options = options, .run = run_child};
}

}  // namespace rigscale::cli
