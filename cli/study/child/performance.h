// Acts out a scenario on a stage. What a frame changes depends on the frame's number alone.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "cli/study/child/stage.h"

namespace rigscale::cli {

// The time that one copy of a role shows at `frame`. Playback loops over the role's range at 24
// frames a second, and copies start at different places in it. Under playback and scrub, two
// frames in a row never show the same time, so no frame is free.
float time_at(Scenario scenario, const Role& role, int copy, std::uint64_t frame);

class Performance {
 public:
  Performance(Stage& stage, Scenario scenario);

  // False for a drag when no character has a control.
  bool possible() const { return scenario_ != Scenario::drag || dragged_ != nullptr; }

  // Forgets all history and evaluates the opening pose. Call it before the first play().
  void restart();

  // Makes the frame's changes and evaluates them. Does not allocate once plans are cached.
  FrameStats play(std::uint64_t frame);

  // Restarts, and hashes the visible outputs of a fixed set of frames, calling `after_frame`.
  std::string checksum(const std::function<void()>& after_frame);

  // Over everything evaluated so far.
  std::uint32_t plan_misses() const { return plan_misses_; }
  double plan_ms() const { return plan_ms_; }

 private:
  void set_times(std::uint64_t frame);
  void drag(std::uint64_t frame);
  FrameStats evaluate();

  Stage& stage_;
  Scenario scenario_;
  const Character* dragged_ = nullptr;
  std::size_t control_ = 0;
  std::vector<float> held_, moved_;  // the control's value before the drag, and during it
  std::uint32_t plan_misses_ = 0;
  double plan_ms_ = 0;
};

}  // namespace rigscale::cli
