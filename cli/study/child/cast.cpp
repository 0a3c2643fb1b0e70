#include "cli/study/child/cast.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "cli/commands/replay.h"
#include "cli/commands/rig_options.h"
#include "cli/io/stopwatch.h"
#include "engine/graph/hasher.h"
#include "engine/graph/summary.h"
#include "probes/system/sysroot.h"
#include "probes/system/text.h"
#include "rigs/import/limits.h"
#include "rigs/load.h"

namespace rigscale::cli {
namespace {

Labels labels_of(const Graph& graph, const Program& program, const std::string& prefix) {
  Labels labels;
  std::map<std::string_view, std::uint32_t> known;
  for (std::uint32_t place = 0; place < program.nodes.size(); ++place) {
    const NodeView node = graph.node(program.graph_node[place]);
    const std::string_view text = program.heavy(place) != nullptr ? node.name() : node.part();
    const auto [entry, added] = known.try_emplace(text, labels.texts.size());
    if (added) labels.texts.push_back(prefix + std::string(text));
    labels.of_node.push_back(entry->second);
  }
  return labels;
}

// One whole rig keeps its graph's hash, which is the one that `inspect` shows.
std::string workload_of(const std::vector<Rig>& rigs, const std::vector<Role>& roles) {
  if (rigs.size() == 1 && roles[0].hidden_outputs.empty()) return workload_hash(rigs[0].graph);
  Hasher hasher;
  for (std::size_t i = 0; i < rigs.size(); ++i) {
    hasher.add_list(workload_hash(rigs[i].graph));
    hasher.add_list(roles[i].hidden_outputs);
  }
  return to_hex(hasher.digest());
}

void describe(const LoadedRigs& loaded, Cast& cast) {
  Description& description = cast.description;
  description.work = scene_work(loaded.rigs);
  description.files.assign(loaded.files.begin(), loaded.files.end());
  for (const Rig& rig : loaded.rigs) {
    const GraphSummary summary = summarize(rig.graph);
    description.nodes += summary.nodes;
    description.edges += summary.edges;
    description.vertices += summary.vertices;
    // Of several kinds of motion, the made-up one is the one that a reader must hear of.
    if (description.motion.empty() || rig.motion == Motion::seeded) {
      description.motion = name_of(rig.motion);
    }
    description.warnings.insert(description.warnings.end(), rig.warnings.begin(),
                                rig.warnings.end());
  }
  for (const Role& role : cast.roles) {
    for (const auto& output : role.program->outputs) description.outputs.push_back(output.name);
  }
}

void check_something_is_visible(const Cast& cast, const Content& content) {
  for (const Role& role : cast.roles) {
    if (role.hidden_outputs.size() < role.program->outputs.size()) return;
  }
  throw std::invalid_argument(fmt::format(
      "{}: no output is visible, so there is nothing to time.\nHide fewer.", content.rig));
}

// Values are reserved untouched, so too many characters would not fail until they were evaluated.
void check_memory(const Cast& cast, const RunRequest& request) {
  constexpr double kOverheadPerCharacter = 8192;
  double each = 0;
  for (const Role& role : cast.roles) {
    each += static_cast<double>(role.program->value_floats) * sizeof(float) + kOverheadPerCharacter;
  }
  const double needed = peak_rss_mb().value_or(0) * kMegabyte + each * request.describe_characters;
  const auto available = static_cast<double>(request.memory_bytes);
  if (needed <= available) return;
  throw std::invalid_argument(fmt::format(
      "{}: --characters {} needs about {:.0f} MB of memory, and {:.0f} MB is available.\n"
      "Use fewer characters, or a lower --resolution.",
      request.content.rig, request.describe_characters, needed / kMegabyte, available / kMegabyte));
}

}  // namespace

Role make_role(const Rig& rig, std::shared_ptr<const Program> program, const Content& content) {
  Role role{std::move(program), rig.start_s, rig.end_s};
  role.drag_control = role.program->find_control(rig.drag_control);
  for (std::size_t output = 0; output < role.program->outputs.size(); ++output) {
    if (probes::contains(content.hidden, role.program->outputs[output].name)) {
      role.hidden_outputs.push_back(output);
    }
  }
  return role;
}

std::string scene_workload(const std::vector<Rig>& rigs) {
  return workload_of(rigs, std::vector<Role>(rigs.size()));
}

Cast load_cast(const RunRequest& request, const RunSetup& setup) {
  LoadOptions options;
  options.animation = request.content.animation;
  options.plugins = request.content.plugins;
  options.replay = request.content.replay;
  options.resolution = setup.resolution;
  options.for_drawing = request.content.play.has_value();
  // The loader's estimate guards one character; check_memory has the exact size of the others.
  options.memory_bytes = request.memory_bytes;

  Cast cast;
  const Stopwatch loading;
  LoadedRigs loaded = load_rigs(request.content.rig, options);
  cast.load_ms = loading.ms();

  const Stopwatch compiling;
  for (const Rig& rig : loaded.rigs) {
    cast.roles.push_back(make_role(rig, compile(rig.graph, setup.compile), request.content));
  }
  cast.compile_ms = compiling.ms();
  for (std::size_t rig = 0; rig < loaded.rigs.size(); ++rig) {
    cast.prefixes.push_back(name_prefix(loaded, rig));
  }
  for (std::size_t rig = 0; request.traced && rig < loaded.rigs.size(); ++rig) {
    Role& role = cast.roles[rig];
    role.labels = labels_of(loaded.rigs[rig].graph, *role.program, cast.prefixes[rig]);
  }

  cast.description.workload = workload_of(loaded.rigs, cast.roles);
  if (request.describe_characters > 0) {
    check_something_is_visible(cast, request.content);
    check_memory(cast, request);
    describe(loaded, cast);
  }
  if (request.settings.contains("cache") && request.settings.at("cache") != "off") {
    for (Rig& rig : loaded.rigs) cast.graphs.push_back(std::move(rig.graph));
  }
  return cast;
}

// getrusage would include the parent's peak, which survives exec.
std::optional<double> peak_rss_mb() {
  const std::optional<double> kilobytes =
      probes::number_field(probes::Sysroot().read("/proc/self/status").value_or(""), "VmHWM");
  if (!kilobytes) return std::nullopt;
  return *kilobytes / 1024;
}

}  // namespace rigscale::cli
