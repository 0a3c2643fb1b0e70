#include "engine/eval/safety.h"

namespace rigscale {
namespace {

// By name, since two rigs may each have their own description of one plug-in's type.
std::mutex& mutex_for(const std::string& type_name) {
  static std::mutex guard;
  static std::map<std::string, std::mutex> mutexes;
  const std::scoped_lock lock(guard);
  return mutexes[type_name];
}

}  // namespace

std::shared_mutex& SafetyLocks::everything() {
  static std::shared_mutex mutex;
  return mutex;
}

void SafetyLocks::add(const Program& program) {
  for (const Program::Operation& operation : program.operations) {
    const NodeType& type = *operation.type;
    any_unsafe_ |= type.safety != Safety::safe;
    any_exclusive_ |= type.safety == Safety::exclusive;
    if (type.safety == Safety::per_type) by_type_[&type] = &mutex_for(type.name);
  }
}

}  // namespace rigscale
