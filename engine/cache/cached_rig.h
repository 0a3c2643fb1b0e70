// A rig as a player's cache sees it: its base rig, and how a cue becomes a pose and then keys.
// Immutable, so any thread may use it.
#pragma once

#include <memory>
#include <vector>

#include "engine/cache/base_rig.h"
#include "engine/cache/layout.h"
#include "engine/eval/cue.h"
#include "engine/eval/steps.h"

namespace rigscale::cache {

struct RigOptions {
  PluginHashes plugins;
  KernelOptions kernels;
  // Goes into every key, so that a run can share a store and yet find nothing in it.
  Key salt;
};

class CachedRig {
 public:
  // `shown` has a flag for each output of `rig`.
  CachedRig(const Graph& rig, const std::vector<bool>& shown, const RigOptions& options);

  const BaseRig& base() const { return base_; }
  Key hash() const { return hash_; }
  Key salt() const { return salt_; }
  const PoseLayout& layout() const { return layout_; }

  // Evaluates the animation curves, and nothing else.
  Pose pose(const Cue& cue) const;
  std::vector<Key> keys(const Pose& pose) const { return layout_.keys(join(hash_, salt_), pose); }
  // Equal only for equal cues of this rig. It costs next to nothing.
  Key name_of(const Cue& cue) const;

 private:
  struct Move {
    std::uint32_t from, to;
  };

  BaseRig base_;
  Key hash_, salt_;
  PoseLayout layout_;
  std::vector<std::size_t> control_in_base_;  // by the whole rig's index; SIZE_MAX if not there
  std::shared_ptr<const Program> curves_;
  Steps steps_;
  std::vector<Move> moves_;  // from the curves' values to the pose
};

}  // namespace rigscale::cache
