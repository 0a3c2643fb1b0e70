// The stage of a check that runs many copies of each node at once.
#include <algorithm>
#include <chrono>
#include <map>
#include <optional>

#include "engine/check/trial.h"

namespace rigscale::check {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// After every thread has run every node once, they go on until either of these is reached.
struct Effort {
  std::uint64_t interruptions;
  Clock::duration longest;
  int repeats;  // runs for each copying of the inputs, which keeps threads inside the nodes
};
// A race that is open for one instruction is hit by about one interruption in 500, so it escapes
// this many about twice in a billion checks.
constexpr Effort kPluginEffort{10'000, 10s, 4};
// The engine's own nodes are also tested under the thread sanitizer.
constexpr Effort kEngineEffort{100, 20ms, 1};

// Private values in which one thread runs nodes. Only the pages that it touches take memory.
class Sandbox {
 public:
  Sandbox(Trial& trial, int thread) : trial_(trial), thread_(thread) {}

  // Calls `take` with the digest of each of `repeats` runs of the character's next frame.
  template <class Take>
  void run(const Character& character, std::uint32_t node, int repeats, const Take& take) {
    const NodePorts& ports = trial_.ports;
    float* source = character.instance.values();
    float* values = values_for(node);
    ports.copy_inputs(source, values, node);
    for (int repeat = 0; repeat < repeats; ++repeat) {
      std::ranges::copy(ports.history(source, node), ports.history(values, node).begin());
      trial_.run(thread_, values, character.times.back() + kFrameSeconds, node);
      take(ports.digest(values, node));
    }
  }

 private:
  // Starts afresh before a large node, so that meshes do not pile up.
  float* values_for(std::uint32_t node) {
    constexpr std::size_t kLargeNodeBytes = 1 << 20;
    if (!instance_ || (node != last_node_ && trial_.ports.bytes(node) > kLargeNodeBytes)) {
      instance_.emplace(trial_.program);
    }
    last_node_ = node;
    return instance_->values();
  }

  Trial& trial_;
  int thread_;
  std::optional<Instance> instance_;
  std::uint32_t last_node_ = kNoNode;
};

struct Case {
  std::uint32_t node;
  const Character* character;
  std::uint64_t expected;
};

// Two for each node, side by side.
std::vector<Case> cases_of(Trial& trial, const std::vector<std::uint32_t>& nodes) {
  std::vector<Case> cases;
  Sandbox sandbox(trial, 0);
  for (const std::uint32_t node : nodes) {
    for (const Character& character : trial.characters) {
      sandbox.run(character, node, 1, [&](std::uint64_t digest) {
        cases.push_back({node, &character, digest});
      });
    }
  }
  return cases;
}

void run_together(Trial& trial, const std::vector<std::uint32_t>& nodes, const Effort& effort) {
  const std::vector<Case> cases = cases_of(trial, nodes);
  const auto& interruptions = trial.ledger.progress().interruptions;
  const std::uint64_t enough = interruptions + effort.interruptions;
  const Clock::time_point deadline = Clock::now() + effort.longest;
  const auto worth_going_on = [&] {
    return interruptions < enough && Clock::now() < deadline &&
           !std::ranges::all_of(nodes, [&](auto node) { return trial.ledger.is_faulty(node); });
  };
  trial.on_threads(enough, [&](int thread) {
    Sandbox sandbox(trial, thread);
    // Threads start on the same node, half of them with each character, and then drift apart.
    for (std::size_t step = 0; step < nodes.size() || worth_going_on(); ++step) {
      const std::size_t pass = step / nodes.size();
      const Case& item = cases[2 * (step % nodes.size()) + (thread + pass) % 2];
      sandbox.run(*item.character, item.node, effort.repeats, [&](std::uint64_t digest) {
        if (digest != item.expected) trial.ledger.blame(item.node, Fault::race);
      });
    }
  });
}

// The nodes of each type, in the order that the types first appear.
std::vector<std::vector<std::uint32_t>> nodes_by_type(const Program& program) {
  std::map<const NodeType*, std::size_t> places;
  std::vector<std::vector<std::uint32_t>> groups;
  for (std::uint32_t node = 0; node < program.nodes.size(); ++node) {
    const auto [entry, added] = places.try_emplace(&program.type_of(node), groups.size());
    if (added) groups.emplace_back();
    groups[entry->second].push_back(node);
  }
  return groups;
}

}  // namespace

void check_copies(Trial& trial) {
  const auto is_faulty = [&](std::uint32_t node) { return trial.ledger.is_faulty(node); };
  std::vector<std::uint32_t> sound_plugin_nodes;
  int sound_plugin_types = 0;
  for (const auto& nodes : nodes_by_type(*trial.program)) {
    if (std::ranges::any_of(nodes, is_faulty)) continue;
    const bool plugin = trial.is_plugin(nodes.front());
    run_together(trial, nodes, plugin ? kPluginEffort : kEngineEffort);
    if (!plugin || std::ranges::any_of(nodes, is_faulty)) continue;
    sound_plugin_nodes.insert(sound_plugin_nodes.end(), nodes.begin(), nodes.end());
    ++sound_plugin_types;
  }
  // Types that are sound apart may still share memory with each other.
  if (sound_plugin_types > 1) run_together(trial, sound_plugin_nodes, kPluginEffort);
}

}  // namespace rigscale::check
