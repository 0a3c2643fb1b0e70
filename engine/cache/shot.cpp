#include "engine/cache/shot.h"

#include "engine/cache/memory_tier.h"

namespace rigscale::cache {

void Shot::add(std::size_t frame, const CachedRig& rig, const Cue& cue) {
  if (frames_.size() <= frame) frames_.resize(frame + 1);
  const auto [take, added] = take_of_cue_.try_emplace(rig.name_of(cue), takes_.size());
  frames_[frame].push_back(take->second);
  if (!added) return;
  takes_.push_back({&rig, cue, rig.keys(rig.pose(cue))});
  const std::vector<Unit>& units = rig.layout().units();
  for (std::size_t unit = 0; unit < units.size(); ++unit) {
    if (sizes_.emplace(takes_.back().keys[unit], units[unit].floats).second) {
      memory_bytes_ += MemoryTier::charge_for(units[unit].floats);
    }
  }
}

void Arrivals::note(Key key, Source source) {
  const std::scoped_lock lock(mutex_);
  arrivals_.try_emplace(key, Arrival{std::chrono::steady_clock::now(), source});
}

std::optional<Arrivals::Arrival> Arrivals::find(Key key) const {
  const std::scoped_lock lock(mutex_);
  const auto found = arrivals_.find(key);
  return found == arrivals_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace rigscale::cache
