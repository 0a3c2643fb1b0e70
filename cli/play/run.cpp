#include "cli/play/run.h"

#include <nlohmann/json.hpp>

#include "cli/play/draw_findings.h"
#include "cli/play/draw_options.h"
#include "cli/play/shot.h"
#include "cli/study/child/serving.h"
#include "cli/study/child/timing.h"
#include "cli/study/child/traced_frames.h"
#include "probes/affinity/pinning.h"
#include "probes/counters/os_counters.h"
#include "reports/stats/stats.h"

namespace rigscale::cli {
namespace {

constexpr auto kPlaySkipped = RunReport::Status::kSkipped;

void add_idle_axis_notes(const Shot& shot, Json& findings) {
  if (shot.has_rigs()) return;
  const Settings& settings = shot.request.settings;
  for (const auto& [axis, usual] :
       {std::pair("characters", "1"), std::pair("resolution", "1"), std::pair("cache", "off")}) {
    if (settings.at(axis) == usual) continue;
    findings["notes"].push_back(std::string(axis) +
                                " changes nothing: it applies to rigs, and this scene has none");
  }
}

// Mesa gives its shader compilers and its disk cache every CPU of the machine.
void keep_threads_on(const std::vector<int>& cpus) {
  if (cpus.empty()) return;
  for (const pid_t thread : probes::threads_of_this_process()) probes::confine_thread(thread, cpus);
}

// The losses of a sweep are those of evaluation, so they hold only where that is the whole frame.
Json trace_if_plain(const Shot& shot, const Stage& stage, FrameLoop& loop, const Run& run) {
  const Settings& settings = shot.request.settings;
  if (is_drawn(settings) || settings.at("cache") != "off" || !shot.opened.sets.empty()) {
    return {{"reason", "losses are split only where the frame is all evaluation of rigs."}};
  }
  return trace_for_losses(shot.request, stage, loop, run);
}

}  // namespace

RunReport describe_play(const RunRequest& request, const RunSetup& setup) {
  const Stopwatch setting_up;
  Shot shot(request);
  shot.load_rigs(setup);
  Description description = shot.describe();
  Stage stage(setup, {});
  stage.populate(shot.cast, 1);
  Performance performance(stage, Scenario::playback);
  if (shot.has_rigs()) {
    performance.restart();
    performance.play(1);
  }
  description.setup_s = setting_up.seconds();
  const Stopwatch playing;
  if (shot.has_rigs()) performance.play(2);
  description.frame_s = playing.seconds();
  return {.description = description};
}

RunReport measure_play(const RunRequest& request, const RunSetup& setup) {
  Heartbeat heartbeat;
  RunProbes probes(request, setup);
  Shot shot(request);
  heartbeat();
  std::optional<Viewport> viewport;
  try {
    if (is_drawn(request.settings))
      viewport.emplace(renderer_options(request.settings, request.content));
  } catch (const std::runtime_error& error) {
    return {kPlaySkipped, error.what()};
  }
  Stage stage(setup, [&](std::size_t team, int slot) { probes.thread_entry(team, slot); });
  if (const auto started = check_threads(stage, setup); !started)
    return {kPlaySkipped, started.reason()};
  shot.load_rigs(setup);
  if (shot.has_rigs())
    stage.populate(shot.cast, setup.characters, [&] { return load_cast(shot.request, setup); });
  heartbeat();

  // The show refers to the poser, so it must end first.
  std::unique_ptr<Poser> poser;
  Show show({request, setup, stage, shot.cast, shot.opened, viewport ? &*viewport : nullptr,
             std::ref(heartbeat)});
  if (shot.has_rigs()) {
    auto made = make_poser({shot.request, setup, stage, shot.cast, std::ref(heartbeat)});
    if (!made) return {kPlaySkipped, made.reason()};
    poser = std::move(*made);
    show.set_poser(*poser);
    poser->rehearse([&](std::uint64_t frame) {
      const Stopwatch playing;
      show.play(frame);
      const double ms = playing.ms();
      heartbeat();
      return ms;
    });
  }
  Run run{.workload = shot.workload(),
          .checksum = shot.checksum(poser ? poser->checksum(std::ref(heartbeat)) : ""),
          .load_ms = shot.open_ms + shot.cast.load_ms,
          .compile_ms = shot.cast.compile_ms,
          .used = setup.used};

  FrameLoop loop([&](std::uint64_t frame) { return show.play(frame); }, setup.pace_fps,
                 std::ref(heartbeat));
  DrawReading before, after;
  const auto held = time_frames(request, loop, probes, run, [&](bool starting) {
    if (starting) keep_threads_on(request.cpus);
    if (poser && !starting) poser->stop_timing();
    if (viewport) (starting ? before : after) = read_draw_stage(*viewport);
    show.log_frames(starting);
    if (poser && starting) poser->start_timing();
  });
  if (!held) return {kPlaySkipped, held.reason()};
  run.peak_rss_mb = peak_rss_mb();

  Json findings = probes.findings();
  if (request.traced) findings["trace"] = trace_if_plain(shot, stage, loop, run);
  add_idle_axis_notes(shot, findings);
  findings["stages_ms"]["evaluate"] = reports::quantile(run.frames_ms, 0.5);
  if (viewport)
    run.picture = add_draw_findings({request, show, *viewport, before, after}, findings);
  if (poser) poser->report(findings);
  run.probes = std::make_shared<const Json>(std::move(findings));
  return {.run = std::move(run)};
}

}  // namespace rigscale::cli
