#include "probes/system/team.h"

#include <algorithm>
#include <latch>
#include <system_error>
#include <thread>
#include <vector>

namespace rigscale::probes {

Outcome run_team(int threads, const std::function<Outcome(int)>& prepare,
                 const std::function<void(int)>& work) {
  std::vector<std::string> problems(threads);
  const auto first_problem = [&] {
    return std::ranges::find_if(problems, [](const std::string& text) { return !text.empty(); });
  };
  std::latch prepared(threads);
  std::vector<std::jthread> team;
  team.reserve(threads);
  for (int index = 0; index < threads; ++index) {
    try {
      team.emplace_back([&, index] {
        problems[index] = prepare(index).reason();
        prepared.arrive_and_wait();
        if (first_problem() == problems.end()) work(index);
      });
    } catch (const std::system_error& error) {
      problems[index] = std::string("a thread could not be started: ") + error.what();
      prepared.count_down();
    }
  }
  team.clear();
  if (first_problem() != problems.end()) return Unavailable{*first_problem()};
  return Done{};
}

}  // namespace rigscale::probes
