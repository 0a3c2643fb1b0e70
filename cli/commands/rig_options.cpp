#include "cli/commands/rig_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/commands/replay.h"
#include "cli/io/console.h"
#include "engine/nodes/simd.h"
#include "probes/system/cgroup.h"
#include "rigs/import/limits.h"

namespace rigscale::cli {
namespace {

std::uint64_t available_memory() {
  const std::optional<double> bytes = probes::available_memory_bytes({});
  return bytes ? static_cast<std::uint64_t>(std::max(0.0, *bytes)) : UINT64_MAX;
}

}  // namespace

Operands rig_operand() {
  return {"RIG", "a file or a preset (see `rigscale rigs`); a+b joins several"};
}

std::vector<Option> rig_options(const std::vector<Option>& own) {
  std::vector<Option> options{
      {"--animation", "INDEX|NAME", "one of the file's animations, or `none`"},
      {"--resolution", "FACTOR", "multiply the vertices"},
      {"--plugin", "LIB", "add nodes of this shared library's types to the rig", true}};
  for (const Option& option : replay_options()) options.push_back(option);
  options.insert(options.end(), own.begin(), own.end());
  return options;
}

LoadOptions load_options(const Arguments& arguments, DefaultMotion motion) {
  return {.animation = arguments.text("--animation").value_or(""),
          .default_motion = motion,
          .resolution = arguments.number("--resolution", 1e-6, 1e6).value_or(1),
          .memory_bytes = available_memory(),
          .plugins = arguments.all("--plugin"),
          .replay = read_replay_options(arguments)};
}

LoadedRigs load_operand(const Arguments& arguments, DefaultMotion motion) {
  LoadedRigs loaded = load_rigs(arguments.operands.front(), load_options(arguments, motion));
  for (const Rig& rig : loaded.rigs) {
    for (const std::string& warning : rig.warnings) print_warning(rig.name + ": " + warning);
  }
  return loaded;
}

std::shared_ptr<const Program> compile_rig(const Rig& rig, bool fuse) {
  return compile(rig.graph, {.kernels = {.simd_target = best_simd_target().target}, .fuse = fuse});
}

void require_memory(const Rig& rig, double bytes) {
  MemoryBudget(available_memory()).require(bytes, rig.name);
}

std::string name_prefix(const LoadedRigs& loaded, std::size_t rig) {
  if (loaded.rigs.size() == 1) return "";
  const std::string& name = loaded.rigs[rig].name;
  const bool repeated = std::ranges::count(loaded.rigs, name, &Rig::name) > 1;
  return repeated ? fmt::format("{}#{}:", name, rig) : name + ":";
}

std::vector<std::string> all_warnings(const LoadedRigs& loaded) {
  std::vector<std::string> warnings;
  for (std::size_t rig = 0; rig < loaded.rigs.size(); ++rig) {
    const std::string prefix = name_prefix(loaded, rig);
    for (const std::string& warning : loaded.rigs[rig].warnings) {
      warnings.push_back(prefix.empty() ? warning : fmt::format("{} {}", prefix, warning));
    }
  }
  return warnings;
}

}  // namespace rigscale::cli
