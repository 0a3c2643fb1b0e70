#include "cli/play/poser.h"

#include <nlohmann/json.hpp>

#include "cli/play/cache_costs.h"
#include "cli/play/cache_poser.h"
#include "cli/play/cache_stamps.h"

namespace rigscale::cli {
namespace {

// Evaluates every frame.
class LivePoser : public Poser {
 public:
  explicit LivePoser(const PoserJob& job)
      : stage_(job.stage),
        heartbeat_(job.heartbeat),
        performance_(job.stage, job.setup.scenario),
        stamps_(job.stage, performance_) {}

  std::string checksum(const std::function<void()>& after_frame) override {
    stamps_.restart();
    return performance_.checksum(after_frame);
  }
  void restart() override {
    stamps_.restart();
    performance_.restart();
  }
  FrameStats pose(std::uint64_t frame) override {
    stamps_.next_pose();
    return performance_.play(frame);
  }
  PosedOutput output(std::size_t character, std::size_t output) const override {
    return {stage_.characters()[character].instance->output(output), stamps_.of(character, output)};
  }
  void report(Json& findings) override {
    const FrameCosts costs = measure_costs(stage_, performance_, {}, heartbeat_);
    findings["cache"] = {{"hits", 0},
                         {"misses", 0},
                         {"filled_by_workers", 0},
                         {"copy_ms", costs.copy_ms},
                         {"full_ms", costs.full_ms},
                         {"frame_bytes", costs.frame_bytes}};
  }

 private:
  Stage& stage_;
  std::function<void()> heartbeat_;
  Performance performance_;
  Stamps stamps_;
};

}  // namespace

probes::Maybe<std::unique_ptr<Poser>> make_poser(const PoserJob& job) {
  if (const Performance performance(job.stage, job.setup.scenario); !performance.possible()) {
    return probes::Unavailable{performance.why_not()};
  }
  if (job.cast.graphs.empty()) return {std::make_unique<LivePoser>(job)};
  return make_cached_poser(job);
}

}  // namespace rigscale::cli
