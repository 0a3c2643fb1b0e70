// All that an animator decides about one frame of one character: its time, and the controls that
// are held by hand. Unless a node has a history, the outputs follow from this alone.
#pragma once

#include <vector>

#include "engine/eval/instance.h"

namespace rigscale {

struct Cue {
  struct Hold {
    std::size_t control;
    std::vector<float> value;  // as Instance::set_control takes it
  };

  float time = 0;
  // An instance lets go of a control only when it is reset or, if the control is animated, when
  // the time changes. Until then every later cue must hold that control too.
  std::vector<Hold> holds;
};

inline void follow(const Cue& cue, Instance& instance) {
  instance.set_time(cue.time);
  for (const Cue::Hold& hold : cue.holds) instance.set_control(hold.control, hold.value);
}

}  // namespace rigscale
