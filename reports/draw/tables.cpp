#include "reports/draw/tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reports/analysis/comparison.h"
#include "reports/formats/point_table.h"

namespace rigscale::reports {
namespace {

constexpr double kLeastStageMs = 0.01;  // a stage that takes less did nothing

std::string whole_count(double value) { return amount(std::round(value)); }

std::string byte_text(double bytes) {
  return bytes < 1e3   ? whole_count(bytes) + " B"
         : bytes < 1e6 ? figure(bytes / 1e3) + " kB"
                       : figure(bytes / 1e6) + " MB";
}

// With `optional`, a column of nothing but zeros is left out.
void add_drawn(PointTable& table, const char* title, std::optional<double> Drawing::*member,
               FigureFormat format, bool optional = false) {
  table.number(title, [&](const Point& point) {
    const std::optional<double>& value = point.drawing.*member;
    return value && (!optional || *value != 0) ? format(*value) : "";
  });
}

std::string pick_text(const Pick& pick) {
  if (pick.mesh.empty()) return "the background";
  return pick.mesh + (pick.instance ? fmt::format(", instance {}", *pick.instance) : "");
}

}  // namespace

Table stages_table(const Study& study) {
  PointTable table(study, PointTable::Rows::kDrawn);
  for (const Stage stage : {kEvaluate, kUpload, kCull, kDraw}) {
    table.number(kStageNames[stage] + std::string(" ms"), [&](const Point& point) {
      const std::optional<double>& time_ms = point.drawing.stages_ms[stage];
      return !time_ms ? "" : *time_ms < kLeastStageMs ? "<0.01" : figure(*time_ms);
    });
  }
  table.text("limited by", [](const Point& point) {
    return point.drawing.limited_by ? kStageNames[*point.drawing.limited_by] : "";
  });
  table.text("against the baseline", [&](const Point& point) -> std::string {
    const Point* baseline = host_baseline(study.result(), point);
    if (baseline == nullptr) return "";
    if (baseline == &point) return "baseline";
    const Estimate speed = relative_speed(point, *baseline);
    const bool clear = judge(speed) == Difference::kFaster || judge(speed) == Difference::kSlower;
    return clear ? difference_text(speed) : times(speed.value) + ", " + difference_text(speed);
  });
  return table.finish();
}

Table drawn_table(const Study& study) {
  PointTable table(study, PointTable::Rows::kDrawn);
  add_drawn(table, "calls", &Drawing::calls, whole_count);
  add_drawn(table, "triangles", &Drawing::triangles, whole_count);
  add_drawn(table, "lines", &Drawing::lines, whole_count, true);
  add_drawn(table, "points", &Drawing::points, whole_count, true);
  add_drawn(table, "instances", &Drawing::instances_drawn, whole_count);
  add_drawn(table, "in view", &Drawing::in_view, percent);
  add_drawn(table, "uploaded", &Drawing::bytes_uploaded, byte_text);
  return table.finish();
}

Table scene_table(const Study& study) {
  PointTable table(study, PointTable::Rows::kDrawn);
  add_drawn(table, "meshes", &Drawing::meshes, whole_count);
  add_drawn(table, "topologies", &Drawing::topologies, whole_count);
  add_drawn(table, "instances", &Drawing::instances, whole_count);
  add_drawn(table, "triangles", &Drawing::scene_triangles, whole_count);
  add_drawn(table, "geometry MB", &Drawing::geometry_mb, figure);
  add_drawn(table, "first frame ms", &Drawing::first_frame_ms, figure);
  add_drawn(table, "memory growth MB", &Drawing::rss_growth_mb, figure);
  table.text("image checksum", [](const Point& point) { return point.drawing.image_checksum; });
  return table.finish();
}

NamedTexts drawing_facts(const Study& study) {
  const Result& result = study.result();
  NamedTexts facts;
  const auto add = [&](const std::string& name, const std::string& value) {
    const std::pair fact(name, value);
    if (!value.empty() && std::ranges::count(facts, fact) == 0) facts.push_back(fact);
  };
  for (const Point& point : result.points) {
    const Drawing& drawing = point.drawing;
    if (!drawing.drawn) continue;
    add("Renderer",
        drawing.renderer + (drawing.gl_version.empty() ? "" : ", OpenGL " + drawing.gl_version));
    add("Snapshot", drawing.snapshot);
    add("Frames", drawing.frames_to);
    if (!drawing.pick) continue;
    // Settings are named only where they change the answer.
    const std::string found = pick_text(*drawing.pick);
    const bool agreed = std::ranges::all_of(result.points, [&](const Point& other) {
      return other.rig != point.rig || !other.drawing.pick ||
             pick_text(*other.drawing.pick) == found;
    });
    add(fmt::format("Pixel {},{} of {}", drawing.pick->x, drawing.pick->y,
                    agreed ? result.rigs[point.rig].short_name : study.name(point)),
        found);
  }
  return facts;
}

}  // namespace rigscale::reports
