#include "engine/fill/agenda.h"

#include <algorithm>

namespace rigscale::fill {

Agenda::Agenda(std::shared_ptr<const cache::Shot> shot, const cache::MemoryTier& memory)
    : shot_(std::move(shot)), memory_(memory), frames_in_memory_(shot_->frames().size()) {
  std::unordered_map<cache::Key, std::uint32_t, cache::KeyHash> job_of_id;
  for (const cache::Shot::Take& take : shot_->takes()) {
    const auto [entry, added] = job_of_id.try_emplace(cache::hash_list(take.keys), jobs_.size());
    if (added) jobs_.push_back({&take, entry->first});
    job_of_take_.push_back(entry->second);
  }
  // Of a shot that does not fit, half the budget goes to the frames just ahead.
  if (shot_->memory_bytes() > memory.budget_bytes()) {
    frames_in_memory_ = frames_in_memory_ * memory.budget_bytes() / (2 * shot_->memory_bytes());
  }
}

std::vector<Agenda::Turn> Agenda::in_order(std::size_t playhead, std::size_t lead) {
  const std::size_t frames = shot_->frames().size();
  std::vector<Turn> turns;
  std::vector<std::size_t> turn_of(jobs_.size(), SIZE_MAX);
  for (std::size_t step = 0; step < frames; ++step) {
    const std::size_t ahead = step % 2 == 1 ? (step + 1) / 2 : (frames - step / 2) % frames;
    for (const std::uint32_t take : shot_->frames()[(playhead + ahead) % frames]) {
      const std::uint32_t job = job_of_take_[take];
      if (turn_of[job] == SIZE_MAX) {
        turn_of[job] = turns.size();
        turns.push_back({&jobs_[job], false, false});
      }
      turns[turn_of[job]].imminent |= ahead < lead;
      turns[turn_of[job]].has_room |= ahead < frames_in_memory_;
    }
  }
  return turns;
}

std::vector<std::uint32_t> Agenda::lacking(const Job& job) const {
  std::vector<std::uint32_t> units;
  for (std::uint32_t unit = 0; unit < job.take->keys.size(); ++unit) {
    if (!memory_.peek(job.take->keys[unit])) units.push_back(unit);
  }
  return units;
}

}  // namespace rigscale::fill
