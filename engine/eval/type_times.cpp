#include "engine/eval/type_times.h"

#include <algorithm>
#include <chrono>
#include <map>

#include "engine/eval/plan.h"
#include "engine/eval/steps.h"

namespace rigscale {
namespace {

double median(std::vector<double> values) {
  if (values.empty()) return 0;
  std::ranges::nth_element(values, values.begin() + values.size() / 2);
  return values[values.size() / 2];
}

// Gives the time since its last reading, less what a reading costs.
class LapClock {
 public:
  LapClock() {
    std::vector<double> rounds_ms(15);
    for (double& round_ms : rounds_ms) {
      constexpr int kLaps = 100;
      for (int lap = 0; lap < kLaps; ++lap) round_ms += lap_ms() / kLaps;
    }
    own_ms_ = median(rounds_ms);
  }

  double lap_ms() {
    const auto before = last_;
    last_ = std::chrono::steady_clock::now();
    return std::chrono::duration<double, std::milli>(last_ - before).count() - own_ms_;
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
  double own_ms_ = 0;
};

// By operation.
std::vector<double> time_frame(const Frame& frame, const Steps& steps, LapClock& clock) {
  const Program& program = *frame.program;
  std::vector<double> ms(program.operations.size());
  Steps::Carry carry;
  clock.lap_ms();
  for (std::uint32_t index = 0; index < steps.size(); ++index) {
    const Steps::Step& step = steps[index];
    if (step.function != nullptr) {
      steps.run(frame, step, carry);
      ms[step.operation] += clock.lap_ms();
      continue;
    }
    const Program::Heavy& heavy = program.heavies[step.record];
    heavy.kernel->run(context_of(frame, heavy));
    ms[step.operation] += clock.lap_ms();
    for (std::uint32_t tile = 0; !heavy.stages.empty() && tile < tile_count(heavy.shape); ++tile) {
      for (std::size_t stage = 0; stage < heavy.stages.size(); ++stage) {
        run_stage(frame, heavy, stage, tile);
        ms[program.nodes[program.heavies[heavy.stages[stage]].node].operation] += clock.lap_ms();
      }
    }
  }
  return ms;
}

}  // namespace

std::vector<TypeTime> time_by_type(const std::shared_ptr<const Program>& program, int frames) {
  Instance instance(program);
  const Plan first = make_plan(*program, instance.changes());
  for (const auto node : first.nodes) run_node({program.get(), instance.values(), 0, {}}, node);
  const Plan playback = make_plan(*program, {first.stale, true, {}, instance.changes().visible});
  const TaskGraph clusters = make_tasks(*program, playback, program->cluster_of);
  Steps steps;
  for (std::uint32_t cluster = 0; cluster < clusters.nodes.size(); ++cluster) {
    steps.add(*program, clusters.nodes[cluster]);
  }

  std::vector<TypeTime> times;
  std::vector<std::size_t> row_of;  // by operation
  std::map<std::string, std::size_t> row_of_type;
  for (const Program::Operation& operation : program->operations) {
    const auto [entry, added] = row_of_type.try_emplace(operation.type->name, times.size());
    if (added) times.push_back({operation.type->name, operation.type->category});
    row_of.push_back(entry->second);
  }
  for (const Program::Node& node : program->nodes) ++times[row_of[node.operation]].count;
  for (const auto node : playback.nodes) ++times[row_of[program->nodes[node].operation]].evaluated;

  LapClock clock;
  std::vector samples_ms(times.size(), std::vector<double>(std::max(frames, 1)));
  for (int frame = 0; frame < std::max(frames, 1); ++frame) {
    const float time = static_cast<float>(frame + 1) / 24;
    const auto ms = time_frame({program.get(), instance.values(), time, {}}, steps, clock);
    for (std::size_t operation = 0; operation < ms.size(); ++operation) {
      samples_ms[row_of[operation]][frame] += ms[operation];
    }
  }
  for (std::size_t row = 0; row < times.size(); ++row) {
    times[row].frame_ms = std::max(median(samples_ms[row]), 0.0);
  }
  std::ranges::stable_sort(times, std::greater(), &TypeTime::frame_ms);
  return times;
}

}  // namespace rigscale
