// --threading: whether threads are used between nodes, inside heavy nodes, both or neither.
#include "cli/study/axes/axis.h"

namespace rigscale::cli {

Axis threading_axis() {
  Axis axis = choice_axis("threading", "The levels at which threads are used", kThreadingNames);
  axis.apply = [](const RunRequest& request, RunSetup& setup) -> Outcome {
    setup.scene.threading =
        enumerator<Threading>(kThreadingNames, request.settings.at("threading"));
    return Done{};
  };
  return axis;
}

}  // namespace rigscale::cli
