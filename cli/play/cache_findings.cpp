#include "cli/play/cache_findings.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "reports/stats/stats.h"

namespace rigscale::cli {
namespace {

Json hit_rate(const cache::Tally& tally) {
  const auto lookups = static_cast<double>(tally.hits + tally.misses);
  return lookups > 0 ? Json(static_cast<double>(tally.hits) / lookups) : Json();
}

Json median_or_null(const std::vector<double>& values) {
  return values.empty() ? Json() : Json(reports::quantile(values, 0.5));
}

Json mean_or_null(const std::vector<double>& values) {
  if (values.empty()) return nullptr;
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

}  // namespace

void add_passes(const FirstPass& first, const cache::Tally& warm, Json& cache) {
  cache["hits"] = first.tally.hits + warm.hits;
  cache["misses"] = first.tally.misses + warm.misses;
  cache["hit_rate"] = hit_rate(first.tally);
  cache["warm_hit_rate"] = hit_rate(warm);
  cache["cold_frame_ms"] =
      median_or_null(first.missed_frames_ms.empty() ? first.frames_ms : first.missed_frames_ms);
  cache["first_pass_ms"] = mean_or_null(first.frames_ms);
}

void add_timeline(const cache::Shot& shot, const cache::Arrivals& arrivals,
                  std::chrono::steady_clock::time_point start,
                  const std::function<bool(cache::Key)>& is_kept, Json& cache) {
  using Arrival = cache::Arrivals::Arrival;
  using Source = cache::Arrivals::Source;
  constexpr std::array kSourceNames{"player", "worker", "earlier", "earlier"};
  constexpr std::size_t kMostEntries = 240;
  const auto keep_later = [](std::optional<Arrival>& latest, const std::optional<Arrival>& next) {
    if (latest && (!next || next->time > latest->time)) latest = next;
  };
  const Arrival at_start{start, Source::earlier};
  std::vector<std::optional<Arrival>> of_take;
  for (const cache::Shot::Take& take : shot.takes()) {
    of_take.emplace_back(at_start);
    for (const cache::Key key : take.keys) {
      keep_later(of_take.back(), is_kept(key) ? arrivals.find(key) : std::nullopt);
    }
  }
  const auto ms_of = [&](const std::optional<Arrival>& arrival) {
    if (!arrival) return Json();
    return Json(std::chrono::duration<double, std::milli>(arrival->time - start).count());
  };

  const std::size_t frames = shot.frames().size();
  const std::size_t step = (frames + kMostEntries - 1) / kMostEntries;
  Json timeline{{"step", step}};
  std::optional<Arrival> whole = at_start;
  for (std::size_t first = 0; first < frames; first += step) {
    std::optional<Arrival> latest = at_start;
    for (std::size_t frame = first; frame < std::min(first + step, frames); ++frame) {
      for (const std::uint32_t take : shot.frames()[frame]) keep_later(latest, of_take[take]);
    }
    keep_later(whole, latest);
    timeline["cached_ms"].push_back(ms_of(latest));
    timeline["by"].push_back(latest ? Json(kSourceNames[static_cast<int>(latest->source)])
                                    : Json());
  }
  cache["timeline"] = std::move(timeline);
  cache["cached_ms"] = ms_of(whole);
  cache["filled_by_workers"] = std::ranges::count_if(shot.sizes(), [&](const auto& entry) {
    const std::optional<Arrival> arrival = arrivals.find(entry.first);
    return arrival && arrival->time >= start &&
           (arrival->source == Source::worker || arrival->source == Source::earlier_worker);
  });
}

void add_fleet(const fill::FeederFigures& figures, Json& cache) {
  const fill::FeederFigures::Traffic& shot = figures.shot;
  const std::size_t poses = shot.evaluate_ms.size();
  cache["bytes"].update({{"rigs", figures.rig_bytes},
                         {"requests", shot.request_bytes},
                         {"from_workers", shot.worker_bytes},
                         {"fetched", shot.fetched_bytes},
                         {"uploaded", shot.uploaded_bytes}});
  cache["fleet"] = {
      {"workers", figures.workers},
      {"poses", poses},
      {"evaluate_ms", median_or_null(shot.evaluate_ms)},
      {"store_ms", median_or_null(shot.store_ms)},
      {"quick_store_ms", poses > 0 ? Json(reports::quantile(shot.store_ms, 0.1)) : Json()},
      {"redis_ms", shot.redis_ms ? Json(*shot.redis_ms) : Json()},
      {"pose_bytes", poses > 0 ? Json((shot.worker_bytes + shot.request_bytes) / poses) : Json()},
      {"rig_load_ms", figures.rig_load_ms},
      {"stale", figures.stale},
      {"reclaimed", figures.reclaimed},
      {"set_aside", figures.set_aside}};
}

}  // namespace rigscale::cli
