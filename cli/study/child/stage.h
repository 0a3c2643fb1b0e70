// The threads of one run, and the characters that they evaluate.
#pragma once

#include <functional>
#include <vector>

#include "cli/study/child/cast.h"
#include "cli/study/child/run_setup.h"
#include "engine/eval/scene.h"

namespace rigscale::cli {

struct Character {
  const Role* role;
  Instance* instance;
  int copy;  // among the characters of its role
};

class Stage {
 public:
  // Starts the threads. Each calls `on_join` with its slot, from 0 to setup.threads - 1.
  Stage(const RunSetup& setup, std::function<void(int slot)> on_join);

  int threads_seen() const { return pool_.threads_seen(); }

  // Adds `copies` characters of each role. The cast must outlive the stage's use.
  void populate(const Cast& cast, int copies);
  const std::vector<Character>& characters() const { return characters_; }

  FrameStats evaluate() { return scene_.evaluate(); }

 private:
  ThreadPool pool_;
  Scene scene_;
  std::vector<Character> characters_;
};

}  // namespace rigscale::cli
