#include "cli/play/run.h"

#include <nlohmann/json.hpp>

#include "cli/play/poser.h"
#include "cli/study/child/serving.h"
#include "cli/study/child/timing.h"

namespace rigscale::cli {

RunReport describe_play(const RunRequest& request, const RunSetup& setup) {
  const Stopwatch setting_up;
  const Cast cast = load_cast(request, setup);
  Description description = cast.description;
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

RunReport measure_play(const RunRequest& request, const RunSetup& setup) {
  constexpr auto kSkipped = RunReport::Status::kSkipped;
  if (is_drawn(request.settings)) return {kSkipped, "this build cannot draw."};
  Heartbeat heartbeat;
  RunProbes probes(request, setup);
  Stage stage(setup, [&](std::size_t team, int slot) { probes.thread_entry(team, slot); });
  if (const auto started = check_threads(stage, setup); !started)
    return {kSkipped, started.reason()};
  const Cast cast = load_cast(request, setup);
  stage.populate(cast, setup.characters, [&] { return load_cast(request, setup); });
  auto made = make_poser({request, setup, stage, cast, std::ref(heartbeat)});
  if (!made) return {kSkipped, made.reason()};
  Poser& poser = **made;

  poser.rehearse([&](std::uint64_t frame) {
    const Stopwatch playing;
    poser.pose(frame);
    const double ms = playing.ms();
    heartbeat();
    return ms;
  });
  Run run{.workload = cast.description.workload,
          .checksum = poser.checksum(std::ref(heartbeat)),
          .load_ms = cast.load_ms,
          .compile_ms = cast.compile_ms,
          .used = setup.used};
  FrameLoop loop([&](std::uint64_t frame) { return poser.pose(frame); }, setup.pace_fps,
                 std::ref(heartbeat));
  const auto held = time_frames(request, loop, probes, run, [&](bool starting) {
    starting ? poser.start_timing() : poser.stop_timing();
  });
  if (!held) return {kSkipped, held.reason()};
  run.peak_rss_mb = peak_rss_mb();
  Json findings = probes.findings();
  poser.report(findings);
  run.probes = std::make_shared<const Json>(std::move(findings));
  return {.run = std::move(run)};
}

}  // namespace rigscale::cli
