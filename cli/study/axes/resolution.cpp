// --resolution: multiplies the vertices of every mesh.
#include "cli/study/axes/axis.h"

namespace rigscale::cli {

Axis resolution_axis() {
  return {.name = "resolution",
          .help = "Mesh multiplier: 1, 0.5, 2",
          .default_value = "1",
          .numeric = true,
          .parse = real_numbers(1e-4, 1e5),
          .apply = [](const RunRequest& request, RunSetup& setup) -> Outcome {
            setup.resolution = number_setting(request.settings, "resolution");
            return Done{};
          }};
}

}  // namespace rigscale::cli
