#include "cli/play/figures.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/play/cache_options.h"
#include "cli/play/draw_options.h"

namespace rigscale::cli {
namespace {

// The quantile of a figure over the point's runs, or null if they lack it.
Json across_runs(const Point& point, const std::string& pointer, double share = 0.5) {
  const Json::json_pointer place(pointer);
  std::vector<double> values;
  for (const Run& run : point.runs) {
    if (run.probes->contains(place) && run.probes->at(place).is_number()) {
      values.push_back(run.probes->at(place).get<double>());
    }
  }
  return values.empty() ? Json() : Json(reports::quantile(values, share));
}

void add_stages(const Point& point, Json& json) {
  double longest = -1;
  for (const std::string stage : {"evaluate", "upload", "cull", "draw"}) {
    const Json ms = across_runs(point, "/stages_ms/" + stage);
    json["stages_ms"][stage] = ms;
    if (!ms.is_number() || ms.get<double>() <= longest) continue;
    longest = ms.get<double>();
    json["limited_by"] = stage;
  }
}

// Counts are those of the first run, which also made the pictures.
Json merged_draw_figures(const Point& point) {
  Json figures = point.runs.front().probes->value("draw", Json());
  if (!figures.is_object()) return nullptr;
  for (const std::string name :
       {"bytes_uploaded", "geometry_bytes_uploaded", "first_frame_ms", "rss_growth_mb"}) {
    figures[name] = across_runs(point, "/draw/" + name);
  }
  if (!figures["streaming"].is_object()) return figures;
  figures["streaming"]["peak_mb"] = across_runs(point, "/draw/streaming/peak_mb", 1);
  for (const std::string name : {"loads", "evictions", "missing"}) {
    figures["streaming"][name] = across_runs(point, "/draw/streaming/" + name);
  }
  return figures;
}

}  // namespace

void add_play_method(const SweepSpec& spec, Json& method) {
  const draw::Options options = renderer_options({}, spec.contents.front());
  method["subdiv_level"] = options.subdiv_level;
  method["cull_pixels"] = options.least_pixels;
  method["lod_pixels"] = options.lod_pixels;
  method["stream_budget_mb"] = static_cast<double>(options.stream_budget_bytes) / (1 << 20);
  const auto camera = play_option(spec.contents.front(), "--camera");
  method["camera"] = camera ? Json(*camera) : Json();
  add_cache_method(spec, method);
}

void add_play_figures(const Study& study, const Point& point, Json& json) {
  for (const char* name : {"stages_ms", "limited_by", "draw", "image_checksum"}) {
    json[name] = nullptr;
  }
  if (point.status == Status::kMeasured && !point.runs.empty()) {
    add_stages(point, json);
    json["draw"] = merged_draw_figures(point);
    json["image_checksum"] = point.runs.front().probes->value("image_checksum", Json());
  }
  // Both describe the evaluation of rigs, which here is only a part of the frame.
  if (is_drawn(point.settings) || point.settings.at("cache") != "off") {
    json["losses"] = nullptr;
    if (Json& bandwidth = json["bandwidth"];
        bandwidth.is_object() && bandwidth["source"] == "modelled") {
      bandwidth["value"] = nullptr;
      bandwidth["reason"] = "it cannot be measured here, and the model covers only evaluation";
    }
  }
  add_cache_figures(study, point, json);
}

}  // namespace rigscale::cli
