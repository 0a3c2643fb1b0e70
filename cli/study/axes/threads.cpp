// --threads: how many threads evaluate the scene, the calling one included.
#include "cli/study/axes/threads.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <stdexcept>

#include "cli/io/numbers.h"
#include "cli/study/axes/axis.h"

namespace rigscale::cli {
namespace {

constexpr int kMostThreads = 4096;
constexpr std::string_view kBelowMax = "max-";
constexpr std::string_view kUpToMax = "-max";

Values parse(const std::string& place, const std::string& item) {
  if (item == "max" || item == "auto") return {item};
  if (item.starts_with(kBelowMax)) {
    const int spared = parse_integer(place, item.substr(kBelowMax.size()), 0, kMostThreads);
    return {fmt::format("max-{}", spared)};
  }
  if (item.ends_with(kUpToMax)) {
    const std::string first = item.substr(0, item.size() - kUpToMax.size());
    return {fmt::format("{}-max", parse_integer(place, first, 1, kMostThreads))};
  }
  if (std::isalpha(static_cast<unsigned char>(item.front())) != 0) {
    throw std::invalid_argument(fmt::format(
        "{}: '{}' is not a thread count.\nWrite a list of counts like 1,2,4 or 1-8, max or max-1.",
        place, item));
  }
  return whole_numbers(1, kMostThreads)(place, item);
}

// A quota is rounded down, since a thread that it cannot keep running is throttled mid-frame.
int max_threads(const Machine& machine, const Point& point) {
  const auto cpus = static_cast<double>(point.topology.cpus.size());
  return std::max(1,
                  static_cast<int>(std::min(cpus, machine.host.cpu_quota.value_or(cpus) + 1e-6)));
}

// 1, 2, 3, 4, 6, 8, 12, 16 and so on, and the counts at which a curve is likely to bend.
std::set<int> sensible_steps(const probes::Topology& topology, int most) {
  std::set<int> steps{1, most, topology.cores(),
                      topology.cores() / std::max(1, topology.packages())};
  for (int power = 2; power < most; power *= 2) steps.insert({power, power + power / 2});
  std::erase_if(steps, [&](int step) { return step < 1 || step > most; });
  return steps;
}

Values expand(const std::string& value, const Machine& machine, const Point& point) {
  const int most = max_threads(machine, point);
  if (value == "max") return {std::to_string(most)};
  if (value.starts_with(kBelowMax)) {
    return {std::to_string(std::max(0, most - std::stoi(value.substr(kBelowMax.size()))))};
  }
  if (value.ends_with(kUpToMax)) {
    const int first = std::min(std::stoi(value), most);
    return whole_numbers(1, most)("--threads", fmt::format("{}-{}", first, most));
  }
  if (value != "auto") return {value};
  Values values;
  for (int step : sensible_steps(point.topology, most)) values.push_back(std::to_string(step));
  return values;
}

Outcome plan(const SweepSpec& /*spec*/, const Machine& machine, Point& point) {
  if (point.threads() > 0) return Done{};
  return Unavailable{fmt::format("max is {} here, and sparing that many CPUs leaves no thread.",
                                 max_threads(machine, point))};
}

Outcome apply(const RunRequest& request, RunSetup& setup) {
  setup.threads = static_cast<int>(number_setting(request.settings, "threads"));
  setup.compile.threads = setup.threads;
  return Done{};
}

}  // namespace

std::set<int> default_thread_counts(const Machine& machine) {
  return sensible_steps(machine.topology, max_threads(machine, {.topology = machine.topology}));
}

Axis threads_axis() {
  return {.name = "threads",
          .help = "Thread counts: auto (steps up to the CPUs allowed), 1,2,4, 1-8, max, max-1",
          .default_value = "auto",
          .numeric = true,
          .parse = parse,
          .expand = expand,
          .plan = plan,
          .apply = apply};
}

}  // namespace rigscale::cli
