#include "cli/study/child/stage.h"

#include <optional>

#include "cli/study/child/leader.h"

namespace rigscale::cli {

struct Stage::Team {
  Team() = default;
  Team(const Team&) = delete;  // `evaluate` holds this one's address
  Team& operator=(const Team&) = delete;
  Team(Team&&) = delete;
  Team& operator=(Team&&) = delete;

  // The first team is led by the calling thread.
  void run(const std::function<void()>& job) const {
    if (!leader) return job();
    leader->start(job);
    if (const std::exception_ptr failure = leader->wait()) std::rethrow_exception(failure);
  }

  std::unique_ptr<Leader> leader;
  std::unique_ptr<ThreadPool> pool;
  std::unique_ptr<Scene> scene;
  Cast own_cast;
  std::optional<int> copies;  // empty if it has them all
  FrameStats stats;
  std::function<void()> evaluate = [this] { stats = scene->evaluate(); };
};

Stage::Stage(const RunSetup& setup, const std::function<void(std::size_t, int)>& on_join) {
  for (std::size_t index = 0; index < std::max<std::size_t>(setup.teams.size(), 1); ++index) {
    Team& team = *teams_.emplace_back(std::make_unique<Team>());
    PoolOptions options{.threads = setup.threads};
    if (on_join) options.on_join = [on_join, index](int slot) { on_join(index, slot); };
    if (!setup.teams.empty()) {
      options.threads = setup.teams[index].threads;
      options.process_threads = setup.threads;
      team.copies = setup.teams[index].characters;
    }
    if (index > 0) team.leader = std::make_unique<Leader>();
    team.run([&] {
      team.pool = std::make_unique<ThreadPool>(options);
      team.scene = std::make_unique<Scene>(*team.pool, setup.scene);
    });
  }
}

Stage::~Stage() = default;

int Stage::threads_seen() const {
  int threads = 0;
  for (const auto& team : teams_) threads += team->pool->threads_seen();
  return threads;
}

std::vector<int> Stage::team_threads() const {
  std::vector<int> threads;
  threads.reserve(teams_.size());
  for (const auto& team : teams_) threads.push_back(team->pool->threads());
  return threads;
}

void Stage::populate(const Cast& cast, int copies, const std::function<Cast()>& load_again) {
  characters_.resize(cast.roles.size() * copies);
  int first = 0;
  for (const auto& team : teams_) {
    const int end = first + team->copies.value_or(copies);
    team->run([&] {
      if (team->leader) team->own_cast = load_again();
      for (std::size_t index = 0; index < cast.roles.size(); ++index) {
        const Role& role = (team->leader ? team->own_cast : cast).roles.at(index);
        for (int copy = first; copy < end; ++copy) {
          Instance& instance = team->scene->add(role.program);
          for (std::size_t output : role.hidden_outputs) instance.set_visible(output, false);
          characters_[index * copies + copy] = {&role, &instance, copy,
                                                static_cast<std::size_t>(&team - teams_.data())};
        }
      }
    });
    first = end;
  }
  // Claims the pages for each team before the calling thread can touch them.
  if (teams_.size() > 1) evaluate();
}

void Stage::execute(const std::function<void()>& work) { teams_.front()->pool->execute(work); }

FrameStats Stage::evaluate() {
  if (teams_.size() == 1) return teams_.front()->scene->evaluate();

  for (const auto& team : teams_) {
    if (team->leader) team->leader->start(team->evaluate);
  }
  std::exception_ptr failure;
  try {
    teams_.front()->evaluate();
  } catch (...) {
    failure = std::current_exception();
  }
  FrameStats sum;
  for (const auto& team : teams_) {
    if (const auto thrown = team->leader ? team->leader->wait() : nullptr) failure = thrown;
    sum.nodes_evaluated += team->stats.nodes_evaluated;
    sum.nodes_excess += team->stats.nodes_excess;
    sum.bytes += team->stats.bytes;
    sum.plan_misses += team->stats.plan_misses;
    sum.plan_ms += team->stats.plan_ms;
  }
  if (failure) std::rethrow_exception(failure);
  return sum;
}

}  // namespace rigscale::cli
