#include "cli/play/show.h"

#include "cli/io/stopwatch.h"
#include "cli/play/draw_options.h"
#include "cli/study/child/performance.h"
#include "engine/eval/tasking.h"

namespace rigscale::cli {
namespace {

// Derived data is made by the threads that evaluate.
draw::ForRanges ranges_on(Stage& stage) {
  return [&stage](std::uint32_t count, float item_ns, const draw::RangeBody& body) {
    if (!worth_splitting(count, item_ns)) return body(0, count);
    stage.execute([&] { Parallel{split_in_arena}.for_ranges(count, item_ns, body); });
  };
}

}  // namespace

Show::Show(const ShowParts& parts)
    : parts_(parts),
      overlap_(parts.request.settings.at("overlap") == "on"),
      parallel_(ranges_on(parts.stage)) {
  std::vector<scenes::Set*> sets;
  sets.reserve(parts.opened.sets.size() + 1);
  for (const auto& set : parts.opened.sets) sets.push_back(set.get());
  if (parts.viewport != nullptr && !parts.cast.roles.empty()) {
    Performance(parts.stage, Scenario::playback).restart();
    sets.push_back(&troupe_.emplace(parts.stage, parts.cast, parts.opened,
                                    parts.request.settings.at("subdiv") != "off"));
  }
  production_.emplace(sets, parts.setup.scenario);
  if (parts.viewport == nullptr) return;

  stage_opening();
  const Stopwatch opening;
  try {
    parts.viewport->open(*production_);
    parts.viewport->settle(camera(0), parallel_, parts.heartbeat);
    parts.viewport->start_drawing();
    parts.viewport->finish_drawing();
  } catch (...) {
    parts.viewport->close();
    throw;
  }
  first_frame_ms_ = opening.ms();
}

Show::~Show() {
  if (parts_.viewport != nullptr) parts_.viewport->close();
}

// A camera that is not given frames all that a few poses across the shot reach, and stays there.
void Show::stage_opening() {
  fixed_camera_ = typed_camera(parts_.request.content);
  std::uint64_t frames = 1;
  Performance performance(parts_.stage, Scenario::playback);
  if (!fixed_camera_ && !production_->camera(0)) {
    for (const Role& role : parts_.cast.roles) {
      constexpr float kFramesPerSecond = 24, kMostFrames = 1e6;
      frames = std::max<std::uint64_t>(
          frames, std::lround(std::clamp((role.end_s - role.start_s) * kFramesPerSecond, 1.0f,
                                         kMostFrames)));
    }
    for (const auto& set : parts_.opened.sets)
      frames = std::max<std::uint64_t>(frames, set->facts.frames);
  }
  constexpr std::uint64_t kPoses = 5;
  const std::uint64_t poses = std::min(frames, kPoses);
  draw::Box reach;
  for (std::uint64_t pose = poses; pose-- > 0;) {
    const std::uint64_t frame = (frames - 1) * pose / std::max<std::uint64_t>(poses - 1, 1);
    production_->advance(frame);
    if (troupe_) {
      performance.restart();
      performance.play(frame);
      troupe_->show([&](std::size_t character, std::size_t output) {
        return PosedOutput{parts_.stage.characters()[character].instance->output(output),
                           UINT64_MAX - pose};
      });
    }
    if (!fixed_camera_ && !production_->camera(0)) reach.add(production_->bounds());
    parts_.heartbeat();
  }
  if (fixed_camera_ || production_->camera(0)) return;
  constexpr float kTurnDegrees = 20;
  const draw::Options options = renderer_options(parts_.request.settings, parts_.request.content);
  fixed_camera_ = draw::camera_on(
      reach, kTurnDegrees, static_cast<float>(options.width) / static_cast<float>(options.height));
}

draw::Camera Show::camera(std::uint64_t frame) const {
  return fixed_camera_ ? *fixed_camera_ : production_->camera(frame).value();
}

FrameStats Show::evaluate(std::uint64_t frame) {
  production_->advance(frame);
  if (parts_.viewport == nullptr) production_->take_changes();
  return poser_ != nullptr ? poser_->pose(frame) : FrameStats();
}

void Show::show_pose() {
  if (!troupe_) return;
  troupe_->show(
      [&](std::size_t character, std::size_t output) { return poser_->output(character, output); });
}

FrameStats Show::play(std::uint64_t frame) {
  if (parts_.viewport == nullptr) return evaluate(frame);
  Viewport& viewport = *parts_.viewport;
  draw::FrameFigures drawn;
  if (overlap_) viewport.start_drawing();
  const Stopwatch evaluating;
  const FrameStats stats = evaluate(frame);
  const double evaluate_ms = evaluating.ms();
  if (overlap_) drawn = viewport.finish_drawing();

  const Stopwatch pulling;
  show_pose();
  viewport.pull(camera(frame), parallel_);
  const double pull_ms = pulling.ms();
  if (!overlap_) {
    viewport.start_drawing();
    drawn = viewport.finish_drawing();
  }
  if (!logging_) return stats;

  log_.evaluate_ms.push_back(evaluate_ms);
  log_.upload_ms.push_back(pull_ms + drawn.upload_ms);
  log_.cull_ms.push_back(drawn.cull_ms);
  log_.draw_ms.push_back(drawn.draw_ms);
  log_.bytes_uploaded += static_cast<double>(drawn.bytes_uploaded);
  log_.geometry_bytes += static_cast<double>(drawn.geometry_bytes);
  if (const auto streaming = viewport.index().streaming())
    log_.missing += static_cast<double>(streaming->missing);
  return stats;
}

draw::FrameFigures Show::replay(std::uint64_t last,
                                const std::function<void(std::uint64_t)>& after_each) {
  Viewport& viewport = *parts_.viewport;
  draw::FrameFigures drawn;
  if (poser_ != nullptr) poser_->restart();
  for (std::uint64_t frame = 0; frame <= last; ++frame) {
    // Cloth and hair need the frames before.
    if (poser_ != nullptr) poser_->pose(frame);
    parts_.heartbeat();
    if (frame < last && !after_each) continue;
    production_->advance(frame);
    show_pose();
    viewport.settle(camera(frame), parallel_, parts_.heartbeat);
    viewport.start_drawing(frame == last);
    drawn = viewport.finish_drawing();
    if (after_each) after_each(frame);
  }
  return drawn;
}

}  // namespace rigscale::cli
