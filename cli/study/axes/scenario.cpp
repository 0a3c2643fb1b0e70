// --scenario: what changes from one frame to the next. child/performance.h acts it out.
#include "cli/study/axes/axis.h"

namespace rigscale::cli {

Axis scenario_axis() {
  Axis axis = choice_axis("scenario", "What the animator does", kScenarioNames);
  axis.apply = [](const RunRequest& request, RunSetup& setup) -> Outcome {
    setup.scenario = enumerator<Scenario>(kScenarioNames, request.settings.at("scenario"));
    return Done{};
  };
  return axis;
}

}  // namespace rigscale::cli
