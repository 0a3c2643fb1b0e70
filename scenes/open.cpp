#include "scenes/open.h"

namespace rigscale::scenes {

Opened open(std::string_view argument, const OpenOptions& /*options*/) {
  return {.rigs = std::string(argument)};
}

}  // namespace rigscale::scenes
