// The threads of one run, and the characters that they evaluate.
//
// There is one team of threads unless RunSetup::teams asks for one on each NUMA node. A team has
// its own arena, its own characters and its own copy of the rig, all first touched by its threads.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "cli/study/child/cast.h"
#include "cli/study/child/run_setup.h"
#include "engine/eval/scene.h"

namespace rigscale::cli {

struct Character {
  const Role* role;
  Instance* instance;
  int copy;  // among the characters of its role
  std::size_t team = 0;
};

class Stage {
 public:
  // Starts the threads. Each calls `on_join` with its team, and its slot in that team from 0.
  Stage(const RunSetup& setup, const std::function<void(std::size_t team, int slot)>& on_join);
  ~Stage();

  int threads_seen() const;
  std::vector<int> team_threads() const;

  // Adds `copies` characters of each role. The cast must outlive the stage's use. Each team but the
  // first calls `load_again` for a cast of its own.
  void populate(const Cast& cast, int copies, const std::function<Cast()>& load_again = {});
  // By role, then by copy, however they are shared among teams.
  const std::vector<Character>& characters() const { return characters_; }

  FrameStats evaluate();

  // Calls `work` on this thread, inside the first team's pool.
  void execute(const std::function<void()>& work);

 private:
  struct Team;

  std::vector<std::unique_ptr<Team>> teams_;
  std::vector<Character> characters_;
};

}  // namespace rigscale::cli
