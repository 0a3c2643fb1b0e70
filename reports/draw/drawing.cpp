#include "reports/draw/drawing.h"

#include <algorithm>

#include "reports/machine/fields.h"
#include "reports/result/result.h"

namespace rigscale::reports {
namespace {

std::optional<double> draw_figure(const Field& field) {
  return field.present() ? std::optional(required_number(field)) : std::nullopt;
}

// It goes into a data URI as it is.
std::string parse_picture(const Field& field) {
  constexpr std::string_view kPngStart = "iVBORw0KGg";
  constexpr const char* kBase64 =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";
  std::string text = field.text();
  if (!text.empty() &&
      (!text.starts_with(kPngStart) || text.find_first_not_of(kBase64) != std::string::npos)) {
    field.reject("a PNG in base64");
  }
  return text;
}

void parse_draw_counts(const Field& draw, Drawing& drawing) {
  drawing.calls = draw_figure(draw["calls"]);
  drawing.dispatches = draw_figure(draw["dispatches"]);
  drawing.triangles = draw_figure(draw["triangles"]);
  drawing.lines = draw_figure(draw["lines"]);
  drawing.points = draw_figure(draw["points"]);
  drawing.bytes_uploaded = draw_figure(draw["bytes_uploaded"]);
  drawing.scene_triangles = draw_figure(draw["scene_triangles"]);
  drawing.meshes = draw_figure(draw["meshes"]);
  drawing.instances = draw_figure(draw["instances"]);
  drawing.instances_drawn = draw_figure(draw["instances_drawn"]);
  drawing.topologies = draw_figure(draw["topologies"]);
  drawing.in_view = draw_figure(draw["in_view"]);
  drawing.in_view_triangles = draw_figure(draw["in_view_triangles"]);
  drawing.first_frame_ms = draw_figure(draw["first_frame_ms"]);
  drawing.geometry_mb = draw_figure(draw["geometry_mb"]);
  drawing.rss_growth_mb = draw["rss_growth_mb"].number();
}

}  // namespace

Drawing parse_drawing(const Field& point) {
  Drawing drawing;
  const std::string limit = point["limited_by"].text();
  for (const Stage stage : {kEvaluate, kUpload, kCull, kDraw}) {
    drawing.stages_ms[stage] = draw_figure(point["stages_ms"][kStageNames[stage]]);
    if (limit == kStageNames[stage] && drawing.stages_ms[stage]) drawing.limited_by = stage;
  }
  if (!limit.empty() && !drawing.limited_by) point["limited_by"].reject("a stage that has a time");

  const Field draw = point["draw"];
  if (!draw.present()) return drawing;
  drawing.drawn = true;
  drawing.renderer = draw["renderer"].text();
  drawing.gl_version = draw["gl_version"].text();
  drawing.software = is_true(draw["software"]);
  parse_draw_counts(draw, drawing);
  if (const Field stream = draw["streaming"]; stream.present()) {
    const auto of = [&](const char* name) { return required_number(stream[name]); };
    drawing.streaming = {of("budget_mb"), of("peak_mb"),   of("scene_mb"),
                         of("loads"),     of("evictions"), of("missing")};
  }
  if (const Field pick = draw["pick"]; pick.present()) {
    drawing.pick = {required_number(pick["x"]), required_number(pick["y"]), pick["mesh"].text(),
                    draw_figure(pick["instance"])};
  }
  drawing.image_checksum = point["image_checksum"].text();
  drawing.snapshot = draw["snapshot"].text();
  drawing.frames_to = draw["frames_to"].text();
  for (const Field& run : point["run_details"].items()) {
    if (drawing.picture.empty()) drawing.picture = parse_picture(run["picture"]);
  }
  return drawing;
}

bool is_played(const Point& point) {
  const std::string cache = setting(point, "cache");
  return point.drawing.drawn || (!cache.empty() && cache != "off");
}

bool drawing_limits(const Point& point) {
  return point.drawing.limited_by.value_or(kEvaluate) != kEvaluate;
}

bool changes_picture(const std::string& axis) {
  return axis == "size" || axis == "style" || axis == "subdiv";
}

const Point* host_baseline(const Result& result, const Point& point) {
  if (!point.drawing.drawn) return nullptr;
  auto wanted = point.settings;
  wanted["draw"] = "separate";
  wanted["cull"] = "none";
  wanted["lod"] = wanted["overlap"] = "off";
  if (wanted.contains("cache")) wanted["cache"] = "off";
  wanted.erase("workers");  // they do nothing without a cache
  const auto is_baseline = [&](const Point& other) {
    return other.frame_ms && other.rig == point.rig &&
           std::ranges::includes(other.settings, wanted);
  };
  if (is_baseline(point)) return &point;
  const auto found = std::ranges::find_if(result.points, is_baseline);
  return found != result.points.end() ? &*found : nullptr;
}

std::string renderer_of(const Result& result) {
  for (const Point& point : result.points) {
    if (point.drawing.drawn) return point.drawing.renderer;
  }
  return "";
}

}  // namespace rigscale::reports
