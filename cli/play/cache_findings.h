// Turns what a cached run saw into its findings. Parent and reports read these names: see `cache`
// in docs/schemas/sweep.schema.json.
#pragma once

#include <chrono>
#include <vector>

#include "cli/io/console.h"
#include "engine/cache/pose_cache.h"
#include "engine/fill/logbook.h"

namespace rigscale::cli {

struct FirstPass {
  std::vector<double> frames_ms, missed_frames_ms;
  cache::Tally tally;
};

// `hits`, `misses`, their rates, `cold_frame_ms` and `first_pass_ms`.
void add_passes(const FirstPass& first, const cache::Tally& warm, Json& cache);

// `timeline`, `cached_ms` and `filled_by_workers`, for a shot that was begun at `start`. `is_kept`
// says whether a key is still in a tier.
void add_timeline(const cache::Shot& shot, const cache::Arrivals& arrivals,
                  std::chrono::steady_clock::time_point start,
                  const std::function<bool(cache::Key)>& is_kept, Json& cache);

// `fleet`, and its part of `bytes`.
void add_fleet(const fill::FeederFigures& figures, Json& cache);

}  // namespace rigscale::cli
