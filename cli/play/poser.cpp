#include "cli/play/poser.h"

#include "cli/study/child/performance.h"

namespace rigscale::cli {
namespace {

// For each output, whether any of the nodes is upstream of it.
std::vector<bool> outputs_after(const Program& program, const std::vector<std::uint32_t>& nodes) {
  std::vector<bool> reached(program.nodes.size());
  for (const std::uint32_t node : nodes) reached[node] = true;
  for (std::uint32_t node = 0; node < reached.size(); ++node) {
    if (!reached[node]) continue;
    for (const std::uint32_t next : program.successors[node]) reached[next] = true;
  }
  std::vector<bool> outputs;
  outputs.reserve(program.outputs.size());
  for (const auto& output : program.outputs) outputs.push_back(reached[output.slot.node]);
  return outputs;
}

// Evaluates every frame.
class LivePoser : public Poser {
 public:
  LivePoser(Stage& stage, Scenario scenario) : stage_(stage), performance_(stage, scenario) {
    bool dragged = false;
    for (const Character& character : stage.characters()) {
      const Program& program = *character.role->program;
      if (scenario != Scenario::drag) {
        moves_.push_back(character.copy > 0 ? moves_.back()
                                            : outputs_after(program, program.time_readers));
      } else if (const auto control = character.role->drag_control; control && !dragged) {
        dragged = true;
        moves_.push_back(outputs_after(program, {program.controls[*control].slot.node}));
      } else {
        moves_.emplace_back(program.outputs.size());
      }
    }
  }

  bool possible() const { return performance_.possible(); }

  std::string checksum(const std::function<void()>& after_frame) override {
    restarted_ = ++poses_;
    return performance_.checksum(after_frame);
  }
  void restart() override {
    restarted_ = ++poses_;
    performance_.restart();
  }
  FrameStats pose(std::uint64_t frame) override {
    ++poses_;
    return performance_.play(frame);
  }
  PosedOutput output(std::size_t character, std::size_t output) const override {
    return {stage_.characters()[character].instance->output(output),
            moves_[character][output] ? poses_ : restarted_};
  }

 private:
  Stage& stage_;
  Performance performance_;
  std::vector<std::vector<bool>> moves_;  // by character and output
  std::uint64_t poses_ = 0, restarted_ = 0;
};

}  // namespace

probes::Maybe<std::unique_ptr<Poser>> make_poser(const PoserJob& job) {
  auto poser = std::make_unique<LivePoser>(job.stage, job.setup.scenario);
  if (!poser->possible()) {
    return probes::Unavailable{"scenario=drag skipped: this rig has no control to drag."};
  }
  return {std::move(poser)};
}

}  // namespace rigscale::cli
