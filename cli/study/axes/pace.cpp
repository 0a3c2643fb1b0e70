// --pace: frames back to back, or at a fixed rate with the threads idle in between.
#include "cli/io/numbers.h"
#include "cli/study/axes/axis.h"

namespace rigscale::cli {
namespace {

constexpr double kSlowest = 0.1, kFastest = 100'000;

Values parse(const std::string& place, const std::string& item) {
  const double pace = parse_number(place, item, 0, kFastest);
  return real_numbers(pace == 0 ? 0 : kSlowest, kFastest)(place, item);
}

Outcome apply(const RunRequest& request, RunSetup& setup) {
  setup.pace_fps = number_setting(request.settings, "pace");
  return Done{};
}

}  // namespace

Axis pace_axis() {
  return {.name = "pace",
          .help = "Frames per second, idle in between: 0 (back to back), 24",
          .default_value = "0",
          .numeric = true,
          .parse = parse,
          .apply = apply};
}

}  // namespace rigscale::cli
