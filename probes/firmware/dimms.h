// The memory modules, from whatever says so without root. Serial numbers and tags are not read.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probes/system/sysroot.h"

namespace rigscale::probes {

struct Dimm {
  std::string slot;
  double size_mb = 0;
  std::string type;                 // "DDR4"; empty if unknown
  std::optional<double> speed_mts;  // as configured
  std::optional<double> rated_mts;
};

struct Dimms {
  std::string source;        // "udev", "dmidecode" (in a sosreport) or "edac"
  std::optional<int> slots;  // full or empty
  std::vector<Dimm> modules;
};

std::optional<Dimms> read_dimms(const Sysroot& root);

}  // namespace rigscale::probes
