#include "cli/study/child/performance.h"

#include <algorithm>
#include <cmath>

#include "engine/graph/hasher.h"
#include "engine/math/random.h"

namespace rigscale::cli {
namespace {

constexpr double kFramesPerSecond = 24;

// At least two, so that even a still rig is evaluated anew every frame.
std::uint32_t loop_frames(const Role& role) {
  constexpr double kMost = 1e9, kRounding = 1e-3;
  const double length_s = double{role.end_s} - role.start_s;
  return static_cast<std::uint32_t>(
      std::clamp(length_s * kFramesPerSecond + 1 + kRounding, 2.0, kMost));
}

// Rises and falls between 1/16 and 13/16, so that it is never 0 and never repeats a value at once.
float drag_amount(std::uint64_t frame) {
  constexpr int kPeriod = 24;
  return static_cast<float>(1 + std::abs(static_cast<int>(frame % kPeriod) - kPeriod / 2)) / 16;
}

}  // namespace

float time_at(Scenario scenario, const Role& role, int copy, std::uint64_t frame) {
  const std::uint32_t frames = loop_frames(role);
  std::uint64_t step = frame;
  if (scenario == Scenario::drag) step = frames / 3;
  // Odd frames land on odd steps, and even on even.
  if (scenario == Scenario::scrub) step = 2 * Random(frame).below(frames / 2) + frame % 2;
  // Multiples of the golden ratio spread any number of copies evenly round the loop.
  constexpr double kGolden = 0.6180339887498949;
  const auto offset = static_cast<std::uint64_t>(copy * kGolden * frames);
  return static_cast<float>(role.start_s +
                            static_cast<double>((step + offset) % frames) / kFramesPerSecond);
}

Performance::Performance(Stage& stage, Scenario scenario) : stage_(stage), scenario_(scenario) {
  if (scenario != Scenario::drag) return;
  for (const Character& character : stage.characters()) {
    const std::optional<std::size_t>& control = character.role->drag_control;
    if (!control) continue;
    dragged_ = &character;
    control_ = *control;
    return;
  }
}

void Performance::restart() {
  for (const Character& character : stage_.characters()) character.instance->reset();
  set_times(0);
  evaluate();
  if (dragged_ == nullptr) return;
  const std::span<const float> value = dragged_->instance->control(control_);
  held_.assign(value.begin(), value.end());
  moved_ = held_;
}

FrameStats Performance::play(std::uint64_t frame) {
  if (dragged_ != nullptr) {
    drag(frame);
  } else {
    set_times(frame);
  }
  return evaluate();
}

std::string Performance::checksum(const std::function<void()>& after_frame) {
  Hasher hasher;
  const auto add_pose = [&] {
    for (const Character& character : stage_.characters()) {
      hasher.add(character.instance->checksum());
    }
    after_frame();
  };
  restart();
  add_pose();
  // Two steps in a row give stateful nodes a history; the rest reach to the end of the range.
  std::uint64_t last = 0;
  for (const Character& character : stage_.characters()) {
    last = std::max<std::uint64_t>(last, loop_frames(*character.role) - 1);
  }
  for (const std::uint64_t frame :
       {std::uint64_t{1}, std::uint64_t{2}, last / 3, last * 2 / 3, last}) {
    play(frame);
    add_pose();
  }
  return to_hex(hasher.digest());
}

void Performance::set_times(std::uint64_t frame) {
  for (const Character& character : stage_.characters()) {
    character.instance->set_time(time_at(scenario_, *character.role, character.copy, frame));
  }
}

void Performance::drag(std::uint64_t frame) {
  const float amount = drag_amount(frame);
  if (dragged_->role->program->controls[control_].slot.type == PortType::quat) {
    // The held rotation times a turn about its own x axis.
    const float sine = amount / 2, cosine = std::sqrt(1 - sine * sine);
    moved_[0] = cosine * held_[0] + sine * held_[3];
    moved_[1] = cosine * held_[1] + sine * held_[2];
    moved_[2] = cosine * held_[2] - sine * held_[1];
    moved_[3] = cosine * held_[3] - sine * held_[0];
  } else {
    moved_[0] = held_[0] + amount;
  }
  dragged_->instance->set_control(control_, moved_);
}

FrameStats Performance::evaluate() {
  const FrameStats stats = stage_.evaluate();
  plan_misses_ += stats.plan_misses;
  plan_ms_ += stats.plan_ms;
  return stats;
}

}  // namespace rigscale::cli
