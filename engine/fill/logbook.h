// What a player has seen of the fleet. Its feeder's thread writes it, and any thread may read it.
#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/fill/queue.h"

namespace rigscale::fill {

struct FeederFigures {
  // Since the latest shot was given.
  struct Traffic {
    std::uint64_t fetched_bytes = 0, uploaded_bytes = 0, request_bytes = 0, worker_bytes = 0;
    std::vector<double> evaluate_ms, store_ms;  // of each pose that a worker evaluated
    std::optional<double> redis_ms;             // of the server's CPU, for each of those
  } shot;

  std::uint64_t workers = 0;  // the most that were there at once, and able to serve this player
  std::uint64_t found = 0;    // units that the store had before they were asked for
  std::uint64_t rig_bytes = 0;
  double rig_load_ms = 0;  // the longest that a worker took
  std::uint64_t stale = 0, reclaimed = 0, set_aside = 0;
  std::set<std::string> troubles;  // each kind once, as a sentence
};

class Logbook {
 public:
  FeederFigures figures() const;

  template <class Change>
  void write(const Change& change) {
    const std::scoped_lock lock(mutex_);
    change(figures_);
  }
  void begin_shot();
  void add_trouble(const std::string& sentence);
  void add_pose(const Answer& answer, Redis& redis);
  // Brings Traffic::redis_ms up to date: it covers the time from the first pose to the latest.
  void sample_cpu(Redis& redis);

 private:
  struct Sample {
    double cpu_ms, poses;
  };

  mutable std::mutex mutex_;
  FeederFigures figures_;
  std::optional<Sample> first_sample_;
  std::size_t poses_sampled_ = 0;
};

}  // namespace rigscale::fill
