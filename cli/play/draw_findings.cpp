#include "cli/play/draw_findings.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/io/output_file.h"
#include "cli/play/draw_options.h"
#include "cli/play/pictures.h"
#include "cli/play/png.h"
#include "engine/draw/derive/features.h"
#include "engine/graph/hasher.h"
#include "probes/system/sysroot.h"
#include "probes/system/text.h"
#include "reports/stats/stats.h"
#include "rigs/import/limits.h"

namespace rigscale::cli {
namespace {

// When the frames adapt, their number differs between runs, and the picture must not.
constexpr int kUsualPictureFrames = 24;
constexpr std::uint32_t kWidestReportPicture = 1280, kTallestReportPicture = 720;

double megabytes_of(std::uint64_t bytes) { return static_cast<double>(bytes) / kMegabyte; }

Json share_json(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? Json() : Json(static_cast<double>(part) / static_cast<double>(whole));
}

Json streaming_json(const DrawnRun& run, Json& findings) {
  const std::optional<draw::StreamFigures> now = run.viewport.index().streaming();
  if (!now) return nullptr;
  const FrameLog& log = run.show.log();
  if (now->left_out > 0) {
    findings["notes"].push_back(
        fmt::format("--stream-budget has no room for {} meshes or textures in view, which are not "
                    "drawn or timed",
                    now->left_out));
    findings["warnings"].push_back(run.request.content.rig +
                                   ": what is in view does not fit --stream-budget, so some times "
                                   "are those of a partial picture. Raise it.");
  }
  if (now->texture_halvings > 0) {
    findings["notes"].push_back(
        fmt::format("--stream-budget shrinks textures to as little as 1/{} of the width that the "
                    "view could use",
                    1 << now->texture_halvings));
  }
  return {{"budget_mb", megabytes_of(run.viewport.index().options().stream_budget_bytes)},
          {"peak_mb", megabytes_of(now->peak_bytes)},
          {"scene_mb", megabytes_of(now->scene_bytes)},
          {"loads", run.after.streaming.loads},
          {"evictions", run.after.streaming.evictions},
          {"missing", log.missing / static_cast<double>(log.draw_ms.size())}};
}

Json pick_json(const DrawnRun& run) {
  const std::optional<Pixel> pixel = pixel_to_pick(run.request.content);
  if (!pixel || run.request.repeat > 0) return nullptr;
  const std::optional<draw::Picked> picked = run.viewport.pick(pixel->x, pixel->y);
  return {{"x", pixel->x},
          {"y", pixel->y},
          {"mesh", picked ? Json(run.show.scene().mesh(picked->mesh).name) : Json()},
          {"instance", picked && picked->instance ? Json(*picked->instance) : Json()}};
}

Json draw_json(const DrawnRun& run, const draw::FrameFigures& last, Json& findings) {
  const draw::RenderIndex& index = run.viewport.index();
  const draw::Census census =
      take_census(index.items(), draw::View(index.camera(), index.options()));
  const draw::Driver& driver = run.viewport.driver();
  const FrameLog& log = run.show.log();
  const auto frames = static_cast<double>(log.draw_ms.size());
  const auto path = [&](const char* flag) {
    const std::optional<std::string> text = play_option(run.request.content, flag);
    return text ? Json(*text) : Json();
  };
  if (census.instances == 0) {
    findings["warnings"].push_back(run.request.content.rig +
                                   " has nothing to draw, so its picture is blank.");
  } else if (census.instances_in_view == 0) {
    findings["warnings"].push_back(
        run.request.content.rig +
        ": nothing is in view of the camera. Choose another with --camera.");
  } else if (last.instances == 0 && index.options().culling == draw::Culling::size) {
    findings["warnings"].push_back(
        run.request.content.rig +
        ": size culling leaves nothing to draw, so some times are those of a blank picture. Use "
        "--cull frustum, or lower --cull-pixels.");
  }
  return {{"renderer", driver.renderer},
          {"gl_version", driver.version},
          {"software", driver.software},
          {"calls", last.calls},
          {"dispatches", last.dispatches},
          {"triangles", last.triangles},
          {"lines", last.lines},
          {"points", last.points},
          {"scene_triangles", census.triangles},
          {"meshes", census.meshes},
          {"instances", census.instances},
          {"instances_drawn", last.instances},
          {"in_view", share_json(census.instances_in_view, census.instances)},
          {"in_view_triangles", share_json(census.triangles_in_view, census.triangles)},
          {"bytes_uploaded", log.bytes_uploaded / frames},
          {"geometry_bytes_uploaded", log.geometry_bytes / frames},
          {"first_frame_ms", run.show.first_frame_ms()},
          {"geometry_mb", megabytes_of(index.buffer_bytes())},
          {"topologies", index.topologies()},
          {"streaming", streaming_json(run, findings)},
          {"rss_growth_mb", run.after.rss_mb - run.before.rss_mb},
          {"snapshot", path("--snapshot")},
          {"frames_to", path("--frames-to")},
          {"pick", pick_json(run)}};
}

double share_visibly_changed(const draw::Image& a, const draw::Image& b) {
  constexpr int kVisible = 8;  // of 255
  std::size_t changed = 0;
  for (std::size_t at = 0; at < a.texels.size(); ++at) {
    const auto differs = [&](int shift) {
      return std::abs(static_cast<int>(a.texels[at] >> shift & 255) -
                      static_cast<int>(b.texels[at] >> shift & 255)) > kVisible;
    };
    changed += differs(0) || differs(8) || differs(16) ? 1 : 0;
  }
  return static_cast<double>(changed) / static_cast<double>(a.texels.size());
}

double share_covered(const draw::Image& picture, const draw::Camera& camera) {
  const std::vector backdrop(picture.texels.size(), draw::pack_color(camera.backdrop));
  return share_visibly_changed(picture, {picture.width, picture.height, backdrop});
}

bool has_meshes_on_disk(const draw::Scene& scene) {
  for (draw::MeshId id = 0; id < scene.size(); ++id) {
    if (scene.mesh(id).on_disk) return true;
  }
  return false;
}

// What size culling and levels of detail cost the picture. A field of small things can vanish
// whole, and its frames are then fast for the wrong reason.
Json pixels_changed_json(const DrawnRun& run, const draw::Image& picture, Json& findings) {
  constexpr double kTolerable = 0.02, kTolerableOfCovered = 0.25;
  const draw::Options& options = run.viewport.index().options();
  const bool by_size = options.culling == draw::Culling::size;
  if (!by_size && !options.lod) return 0;
  // Meshes that are too small to draw were never read.
  if (run.request.repeat > 0 || (by_size && has_meshes_on_disk(run.show.scene()))) return nullptr;
  const draw::Image full = run.viewport.full_picture();
  const double share = share_visibly_changed(picture, full);
  // A sparse scene can lose all that it has within a small share of the picture.
  const double covered = std::max(share, share_covered(full, run.viewport.index().camera()));
  if (share > std::min(kTolerable, kTolerableOfCovered * covered)) {
    findings["notes"].push_back(fmt::format(
        "size culling and levels of detail change {:.1f}% of the picture and {:.0f}% of what the "
        "scene covers, so this times less than the scene: lower --cull-pixels and --lod-pixels, or "
        "use --cull frustum --lod off",
        100 * share, 100 * share / covered));
  }
  return share;
}

void add_renderer_remarks(const DrawnRun& run, Json& findings) {
  const draw::Driver& driver = run.viewport.driver();
  if (driver.software && !driver.passed_over.empty()) {
    findings["warnings"].push_back(fmt::format(
        "a GPU was found, but {}. The software driver draws instead.", driver.passed_over.front()));
  }
  for (const std::string& warning : run.viewport.index().warnings()) {
    findings["warnings"].push_back(run.request.content.rig + ": " + warning);
  }
  for (const std::string& note : run.viewport.index().notes()) findings["notes"].push_back(note);
}

}  // namespace

DrawReading read_draw_stage(const Viewport& viewport) {
  const std::string status = probes::Sysroot().read("/proc/self/status").value_or("");
  return {probes::number_field(status, "VmRSS").value_or(0) / 1024,
          viewport.index().streaming().value_or(draw::StreamFigures())};
}

std::string add_draw_findings(const DrawnRun& run, Json& findings) {
  const FrameLog& log = run.show.log();
  findings["stages_ms"] = {{"evaluate", reports::quantile(log.evaluate_ms, 0.5)},
                           {"upload", reports::quantile(log.upload_ms, 0.5)},
                           {"cull", reports::quantile(log.cull_ms, 0.5)},
                           {"draw", reports::quantile(log.draw_ms, 0.5)}};
  const Content& content = run.request.content;
  std::function<void(std::uint64_t)> save_frame;
  if (const auto folder = play_option(content, "--frames-to")) {
    save_frame = [&run, folder](std::uint64_t frame) {
      write_file(frame_file(*folder, frame), to_png(run.viewport.picture()));
    };
  }
  const int frames = run.request.frames > 0 ? run.request.frames : kUsualPictureFrames;
  const draw::FrameFigures last = run.show.replay(frames - 1, save_frame);
  draw::Image picture = run.viewport.picture();
  if (const auto file = play_option(content, "--snapshot")) write_file(*file, to_png(picture));

  Hasher hasher;
  hasher.add(picture.width);
  hasher.add_list(picture.texels);
  findings["image_checksum"] = to_hex(hasher.digest());
  Json figures = draw_json(run, last, findings);
  figures["pixels_changed"] = pixels_changed_json(run, picture, findings);
  findings["draw"] = std::move(figures);
  add_renderer_remarks(run, findings);

  if (!play_option(content, kReportPictureOption)) return "";
  while (picture.width > kWidestReportPicture || picture.height > kTallestReportPicture) {
    picture = halve(picture);
  }
  return to_base64(to_png(picture));
}

}  // namespace rigscale::cli
