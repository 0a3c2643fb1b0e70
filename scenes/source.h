// What a reader makes of a scene file.
#pragma once

#include <memory>

#include "scenes/costume.h"
#include "scenes/set.h"

namespace rigscale::scenes {

struct SceneFile {
  // Never null. For a rig it holds what the rig leaves out, which may be no mesh at all.
  std::unique_ptr<Set> set;
  bool is_rig = false;  // the engine is to evaluate the file
  Costumes costumes;
};

}  // namespace rigscale::scenes
