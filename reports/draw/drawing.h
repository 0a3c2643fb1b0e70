// What `play` adds to a point: the stages of its frame, and what was drawn. Part of a Result, and
// validated with it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace rigscale::reports {

class Field;
struct Point;
struct Result;

enum Stage : std::uint8_t { kEvaluate, kUpload, kCull, kDraw };
inline constexpr std::array<const char*, 4> kStageNames{"evaluate", "upload", "cull", "draw"};

struct Streaming {
  double budget_mb = 0, peak_mb = 0, scene_mb = 0, loads = 0, evictions = 0;
  double missing = 0;  // meshes and textures wanted but not resident, in the mean timed frame
};

struct Pick {
  double x = 0, y = 0;
  std::string mesh;  // empty for the background
  std::optional<double> instance;
};

// All empty for a point of `sweep`; only the first stage is there with --draw none.
struct Drawing {
  // Medians. With overlap the first runs beside the others, so their sum can pass the frame time.
  std::array<std::optional<double>, kStageNames.size()> stages_ms;
  std::optional<Stage> limited_by;

  bool drawn = false;
  std::string renderer, gl_version;
  bool software = false;
  std::optional<double> calls, dispatches, triangles, lines, points, bytes_uploaded;  // per frame
  std::optional<double> scene_triangles, meshes, instances, instances_drawn, topologies;
  std::optional<double> in_view, in_view_triangles;
  std::optional<double> first_frame_ms, geometry_mb, rss_growth_mb;
  std::optional<Streaming> streaming;
  std::optional<Pick> pick;
  std::string image_checksum, snapshot, frames_to;
  std::string picture;  // a PNG in base64, and no other characters; or empty
};

// Of a measured point. Throws std::invalid_argument.
Drawing parse_drawing(const Field& point);

// Whether its frame holds more or less than one evaluation: drawing, or a cache.
bool is_played(const Point& point);

bool drawing_limits(const Point& point);

// Whether the axis changes what is seen, and not just how fast.
bool changes_picture(const std::string& axis);

// The measured point that draws the same as a host application would: one call for each mesh, and
// nothing culled, simplified, overlapped or cached. It may be `point` itself. Null if there is
// none.
const Point* host_baseline(const Result& result, const Point& point);

// Empty if nothing was drawn.
std::string renderer_of(const Result& result);

}  // namespace rigscale::reports
