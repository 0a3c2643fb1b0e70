// --transforms: matrix products that skip known zeros and ones, or full 4x4 products.
#include <array>

#include "cli/study/axes/axis.h"

namespace rigscale::cli {

Axis transforms_axis() {
  static constexpr std::array<std::string_view, 2> kNames{"special", "general"};
  Axis axis = choice_axis("transforms", "Matrix products (general is full 4x4)", kNames);
  axis.apply = [](const RunRequest& request, RunSetup& setup) -> Outcome {
    setup.compile.kernels.transforms =
        enumerator<Transforms>(kNames, request.settings.at("transforms"));
    return Done{};
  };
  return axis;
}

}  // namespace rigscale::cli
