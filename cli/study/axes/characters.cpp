// --characters: copies of the rig in one scene. They share one Program.
#include "cli/study/axes/axis.h"

namespace rigscale::cli {

Axis characters_axis() {
  constexpr int kMostCharacters = 100'000;
  return {.name = "characters",
          .help = "Copies of the rig, evaluated together: 1, any count",
          .default_value = "1",
          .numeric = true,
          .parse = whole_numbers(1, kMostCharacters),
          .apply = [](const RunRequest& request, RunSetup& setup) -> Outcome {
            setup.characters = static_cast<int>(number_setting(request.settings, "characters"));
            return Done{};
          }};
}

}  // namespace rigscale::cli
