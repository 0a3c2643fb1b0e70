// `rigscale sweep`: times rigs over the product of the axes.
#include "cli/commands/command.h"
#include "cli/study/conduct.h"

namespace rigscale::cli {

Command sweep_command() {
  return {.name = "sweep",
          .summary = "Time rigs across thread counts, engine options and machine settings",
          .operands = {"RIG", "A file, a preset such as hero:seed=7, or a+b for one scene", true,
                       false},
          .options = sweep_options(false),
          .examples = {"rigscale sweep biped",
                       "rigscale sweep knight.glb hero --threads 1,2,max --html report.html",
                       "rigscale sweep skeleton --scheduler compiled,chained -o result.json",
                       "rigscale sweep --plan amdahl-vs-gustafson"},
          .run = [](const Arguments& arguments) { return conduct_sweep(arguments, {}); }};
}

}  // namespace rigscale::cli
