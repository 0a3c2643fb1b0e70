// PosedOutput::stamp for outputs that are evaluated: it changes whenever the scenario can change
// them.
#pragma once

#include <vector>

#include "cli/study/child/performance.h"

namespace rigscale::cli {

class Stamps {
 public:
  Stamps(const Stage& stage, const Performance& performance) {
    // Only a role's first copy is ever moved by hand.
    for (const Character& character : stage.characters()) {
      moves_.push_back(character.copy > 1 ? moves_.back() : performance.moving_outputs(character));
    }
  }

  void restart() { restarted_ = ++poses_; }
  void next_pose() { ++poses_; }
  std::uint64_t of(std::size_t character, std::size_t output) const {
    return moves_[character][output] ? poses_ : restarted_;
  }

 private:
  std::vector<std::vector<bool>> moves_;  // by character and output
  std::uint64_t poses_ = 0, restarted_ = 0;
};

}  // namespace rigscale::cli
