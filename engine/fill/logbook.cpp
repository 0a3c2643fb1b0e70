#include "engine/fill/logbook.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rigscale::fill {

FeederFigures Logbook::figures() const {
  const std::scoped_lock lock(mutex_);
  return figures_;
}

void Logbook::begin_shot() {
  write([](FeederFigures& figures) { figures.shot = {}; });
  first_sample_.reset();
  poses_sampled_ = 0;
}

void Logbook::add_trouble(const std::string& sentence) {
  constexpr std::size_t kMostTroubles = 8;
  const std::scoped_lock lock(mutex_);
  if (figures_.troubles.size() < kMostTroubles) figures_.troubles.insert(sentence);
}

void Logbook::add_pose(const Answer& answer, Redis& redis) {
  write([&](FeederFigures& figures) {
    figures.shot.evaluate_ms.push_back(answer.evaluate_ms);
    figures.shot.store_ms.push_back(answer.store_ms);
    figures.shot.worker_bytes += std::llround(answer.bytes);
    figures.rig_load_ms = std::max(figures.rig_load_ms, answer.load_ms);
    if (answer.tries > 1) ++figures.reclaimed;
  });
  if (!first_sample_) sample_cpu(redis);
}

void Logbook::sample_cpu(Redis& redis) {
  const FeederFigures::Traffic& shot = figures_.shot;
  const std::size_t stored = shot.evaluate_ms.size();
  if (stored == std::exchange(poses_sampled_, stored)) return;
  const auto cpu_s = redis.info("cpu", {"used_cpu_sys", "used_cpu_user"});
  if (!cpu_s[0] || !cpu_s[1]) return;
  // What the player shared cost the server as so many more poses would have.
  const double shared =
      static_cast<double>(shot.uploaded_bytes) / static_cast<double>(shot.worker_bytes);
  const Sample now{1000 * (*cpu_s[0] + *cpu_s[1]), static_cast<double>(stored) * (1 + shared)};
  if (!first_sample_ || now.cpu_ms < first_sample_->cpu_ms) first_sample_ = now;
  if (now.poses <= first_sample_->poses || now.cpu_ms == first_sample_->cpu_ms) return;
  write([&](FeederFigures& figures) {
    figures.shot.redis_ms =
        (now.cpu_ms - first_sample_->cpu_ms) / (now.poses - first_sample_->poses);
  });
}

}  // namespace rigscale::fill
