// Where the characters of `play` get their geometry from: the engine, or a cache in front of it.
// One thread uses a poser, the one that made the stage.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "cli/study/child/stage.h"
#include "probes/system/maybe.h"

namespace rigscale::cli {

struct PosedOutput {
  Value value;  // lasts until the next pose() or restart()
  // Equal to the one before only if the value is, so that nothing need be uploaded again.
  std::uint64_t stamp = 0;
};

class Poser {
 public:
  virtual ~Poser() = default;

  // As Performance::checksum, of the geometry that this poser gives. It comes after rehearse(), so
  // that it covers what was cached, and does not warm the first pass.
  virtual std::string checksum(const std::function<void()>& after_frame) = 0;

  // Whatever passes come before the warm one; call it first of all. `show` plays one whole frame,
  // which calls pose() once and draws, and returns its time in ms.
  virtual void rehearse(const std::function<double(std::uint64_t frame)>& /*show*/) {}

  // These bracket the timed frames.
  virtual void start_timing() {}
  virtual void stop_timing() {}

  // As Performance::restart and Performance::play.
  virtual void restart() = 0;
  virtual FrameStats pose(std::uint64_t frame) = 0;
  // A visible output of one of Stage::characters().
  virtual PosedOutput output(std::size_t character, std::size_t output) const = 0;

  // Adds its own members to the run's `probes`, at the end of the run.
  virtual void report(Json& /*findings*/) {}
};

struct PoserJob {
  const RunRequest& request;
  const RunSetup& setup;
  Stage& stage;  // populated, with at least one character
  const Cast& cast;
  std::function<void()> heartbeat;
};

// Unavailable, with the finished reason for skipping the point, if a setting cannot be had.
probes::Maybe<std::unique_ptr<Poser>> make_poser(const PoserJob& job);

}  // namespace rigscale::cli
