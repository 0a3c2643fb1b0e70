#include "cli/play/shot.h"

#include <set>

#include "cli/io/stopwatch.h"
#include "cli/play/options.h"
#include "engine/graph/hasher.h"
#include "scenes/staging.h"

namespace rigscale::cli {
namespace {

// On the software driver. They only plan a sweep, and set how long a silent run is waited for.
constexpr double kStartSeconds = 0.4, kDeriveSecondsPerTriangle = 1.5e-6, kSecondsPerMesh = 5e-6;
constexpr double kClearSeconds = 0.005, kDrawSecondsPerTriangle = 3e-8;

std::string joined_hash(const std::string& first, const scenes::Opened& opened) {
  if (opened.sets.empty()) return first;
  Hasher hasher;
  hasher.add_list(first);
  for (const auto& set : opened.sets) hasher.add_list(set->facts.workload);
  return to_hex(hasher.digest());
}

void describe_set(const scenes::Set& set, Description& description) {
  std::set<const void*> seen;
  for (draw::MeshId id = 0; id < set.size(); ++id) {
    const draw::Mesh& mesh = set.mesh(id);
    std::uint64_t points = 0, triangles = 0;
    bool shared = false;
    if (mesh.on_disk) {
      points = mesh.on_disk->points;
      triangles = mesh.on_disk->triangles;
    } else
      try {
        const draw::Geometry geometry = set.geometry(id);
        points = geometry.points.count;
        triangles = scenes::triangles_in(geometry);
        shared = !seen.insert(geometry.points.data).second;
      } catch (const std::exception&) {
        continue;  // the renderer gives the warning
      }
    description.vertices += points;
    description.draw_setup_s +=
        kSecondsPerMesh + (shared ? 0 : kDeriveSecondsPerTriangle * static_cast<double>(triangles));
    description.draw_frame_s +=
        kDrawSecondsPerTriangle *
        static_cast<double>(triangles * (mesh.instances ? mesh.instances->size() : 1));
  }
  const scenes::SetFacts& facts = set.facts;
  description.warnings.insert(description.warnings.end(), facts.warnings.begin(),
                              facts.warnings.end());
  description.files.insert(description.files.end(), facts.files.begin(), facts.files.end());
  if (description.work.source.empty() && description.nodes == 0)
    description.work.source = facts.source;
  if (description.motion.empty()) {
    description.motion = name_of(facts.source == "preset" ? Motion::preset
                                 : facts.frames > 1       ? Motion::animation
                                                          : Motion::none);
  }
}

}  // namespace

Shot::Shot(const RunRequest& typed) : request(typed) {
  const Stopwatch opening;
  opened = scenes::open(typed.content.rig, {play_option(typed.content, kScratchOption).value_or(""),
                                            typed.content.animation, typed.memory_bytes});
  request.content.rig = opened.rigs;
  open_ms = opening.ms();
}

void Shot::load_rigs(const RunSetup& setup) {
  if (has_rigs()) cast = load_cast(request, setup);
}

std::string Shot::workload() const { return joined_hash(cast.description.workload, opened); }

std::string Shot::checksum(const std::string& of_rigs) const {
  return joined_hash(of_rigs, opened);
}

Description Shot::describe() const {
  Description description = cast.description;
  description.workload = workload();
  const double triangles = 2.0 * static_cast<double>(description.vertices);
  description.draw_setup_s = kStartSeconds + kDeriveSecondsPerTriangle * triangles;
  description.draw_frame_s = kClearSeconds + kDrawSecondsPerTriangle * triangles;
  for (const auto& set : opened.sets) describe_set(*set, description);
  description.warnings.insert(description.warnings.end(), opened.warnings.begin(),
                              opened.warnings.end());
  description.files.insert(description.files.end(), opened.files.begin(), opened.files.end());
  return description;
}

}  // namespace rigscale::cli
