// Keeps the promises of Safety, for nodes that are not safe to run beside others.
#pragma once

#include <map>
#include <mutex>
#include <shared_mutex>

#include "engine/compile/program.h"

namespace rigscale {

// What a node guards is a static variable or the like, so the locks are the whole process's: they
// hold across rigs and across scenes.
class SafetyLocks {
 public:
  // Call for each program before any of its nodes run.
  void add(const Program& program);

  // Calls `work`, which runs nodes of `type` only. Costs nothing if all types added are safe.
  template <class Work>
  void run(const NodeType& type, const Work& work) const {
    if (!any_unsafe_) return work();
    if (type.safety == Safety::exclusive) {
      const std::unique_lock alone(everything());
      return work();
    }
    std::unique_lock<std::mutex> one_of_type;
    if (type.safety == Safety::per_type) one_of_type = std::unique_lock(*by_type_.at(&type));
    std::shared_lock<std::shared_mutex> beside_others;
    if (any_exclusive_) beside_others = std::shared_lock(everything());
    work();
  }

  bool any_unsafe() const { return any_unsafe_; }

 private:
  static std::shared_mutex& everything();

  std::map<const NodeType*, std::mutex*> by_type_;
  bool any_unsafe_ = false;
  bool any_exclusive_ = false;
};

}  // namespace rigscale
