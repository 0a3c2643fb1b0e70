#include "cli/commands/replay.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace rigscale::cli {

std::vector<Option> replay_options() {
  return {{"--costs", "FILE", "Replay with measured costs: CSV, Chrome trace or Maya profiler CSV"},
          {"--reverse-edges", "", "A DOT file's edges point from a node to what it reads"},
          {"--collapse-cycles", "", "Run each cycle of a cost graph or DOT file as a serial unit"}};
}

ReplayOptions read_replay_options(const Arguments& arguments) {
  return {arguments.text("--costs").value_or(""), arguments.has("--reverse-edges"),
          arguments.has("--collapse-cycles")};
}

std::vector<std::string> replay_words(const ReplayOptions& replay) {
  std::vector<std::string> words;
  if (!replay.costs.empty()) words.push_back("--costs=" + replay.costs);
  if (replay.reverse_edges) words.emplace_back("--reverse-edges");
  if (replay.collapse_cycles) words.emplace_back("--collapse-cycles");
  return words;
}

Work scene_work(std::span<const Rig> rigs) {
  Work total = rigs.front().work;
  for (const Rig& rig : rigs.subspan(1)) {
    const Work& work = rig.work;
    if (total.source.find(work.source) == std::string::npos) total.source += " + " + work.source;
    if (total.kind != work.kind) total.kind = Work::Kind::mixed;
    total.assumed_share = std::max(total.assumed_share, work.assumed_share);
    total.apportioned_share = std::max(total.apportioned_share, work.apportioned_share);
    total.cycles_broken += work.cycles_broken;
    total.cost_names += work.cost_names;
    total.cost_names_matched += work.cost_names_matched;
  }
  return total;
}

Json work_json(const Work& work) {
  const bool has_costs = work.cost_names > 0;
  return {
      {"source", work.source},
      {"kind", name_of(work.kind)},
      {"assumed_share", work.assumed_share},
      {"apportioned_share", work.apportioned_share},
      {"cycles_broken", work.cycles_broken},
      {"costs", has_costs ? Json{{"names", work.cost_names}, {"matched", work.cost_names_matched}}
                          : Json()}};
}

Work read_work(const Json& object) {
  Work work{.source = object.value("source", ""),
            .assumed_share = object.value("assumed_share", 0.0),
            .apportioned_share = object.value("apportioned_share", 0.0),
            .cycles_broken = object.value("cycles_broken", 0u)};
  for (const Work::Kind kind : {Work::Kind::stand_in, Work::Kind::mixed}) {
    if (object.value("kind", "") == name_of(kind)) work.kind = kind;
  }
  if (const Json costs = object.value("costs", Json()); costs.is_object()) {
    work.cost_names = costs.value("names", 0u);
    work.cost_names_matched = costs.value("matched", 0u);
  }
  return work;
}

}  // namespace rigscale::cli
