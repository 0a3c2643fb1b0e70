// `pull`: the classic two passes, made afresh every frame. Dirty flags are pushed downstream, then
// each visible output pulls its inputs. Both use a stack of their own, since rigs are deep.

#include <algorithm>

#include "engine/eval/plan.h"
#include "engine/eval/schedulers/scheduler.h"

namespace rigscale {
namespace {

class PullScheduler final : public Scheduler {
 public:
  using Scheduler::Scheduler;

  void add(Instance& instance) override {
    const Program& program = instance.program();
    locks_.add(program);
    characters_.push_back({&instance, NodeFlags(program.nodes.size(), 1)});
    path_.reserve(program.nodes.size());
    for (const Program::Heavy& heavy : program.heavies) {
      splits_ |= threads_nodes_ && splits_itself(program, heavy.node);
    }
  }

  FrameStats evaluate() override {
    FrameStats stats;
    const auto run = [&] {
      for (Character& character : characters_) {
        push_dirty(character);
        pull_outputs(character, stats);
      }
    };
    splits_ ? pool_.execute(run) : run();
    return stats;
  }

 private:
  struct Character {
    Instance* instance;
    NodeFlags dirty;  // stands in for Changes::stale
  };

  struct Visit {
    std::uint32_t node, next_input;
  };

  void push_dirty(Character& character) {
    const Program& program = character.instance->program();
    Changes& changes = character.instance->changes();
    NodeFlags& dirty = character.dirty;
    const auto mark = [&](std::uint32_t node) {
      if (dirty[node] == 0) path_.push_back({node, 0});
      dirty[node] = 1;
    };
    if (!changes.stale) std::ranges::fill(dirty, 1);
    if (changes.time) std::ranges::for_each(program.time_readers, mark);
    std::ranges::for_each(changes.edited, mark);
    while (!path_.empty()) {
      const std::uint32_t node = path_.back().node;
      path_.pop_back();
      std::ranges::for_each(program.successors[node], mark);
    }
    for (const auto node : changes.edited) dirty[node] = 0;
    changes.stale = kept_here_;
    changes.time = false;
    changes.edited.clear();
  }

  void pull_outputs(Character& character, FrameStats& stats) {
    const Program& program = character.instance->program();
    const Frame frame = frame_of(*character.instance, splits_);
    const auto enter = [&](std::uint32_t node) {
      if (character.dirty[node] != 0) path_.push_back({node, 0});
    };
    for (std::size_t output = 0; output < program.outputs.size(); ++output) {
      if (character.instance->changes().visible[output] != 0)
        enter(program.outputs[output].slot.node);
      while (!path_.empty()) {
        Visit& visit = path_.back();
        const auto inputs = program.predecessors[visit.node];
        if (visit.next_input < inputs.size()) {
          enter(inputs[visit.next_input++]);
          continue;
        }
        run_nodes(frame, {&visit.node, 1});
        count_node(program, visit.node, stats);
        character.dirty[visit.node] = 0;
        path_.pop_back();
      }
    }
  }

  std::vector<Character> characters_;
  std::vector<Visit> path_;
  // Any set but null, which Instance::reset uses to dirty everything.
  std::shared_ptr<const NodeFlags> kept_here_ = std::make_shared<const NodeFlags>();
  bool splits_ = false;
};

}  // namespace

std::unique_ptr<Scheduler> make_pull_scheduler(ThreadPool& pool, Threading threading) {
  return std::make_unique<PullScheduler>(pool, threading);
}

}  // namespace rigscale
