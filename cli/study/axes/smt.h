// What other parts of a sweep need from the --smt axis.
#pragma once

#include "cli/study/axes/axis.h"

namespace rigscale::cli {

// Throws the kernel's switch for one launch, if that is how the point's setting is met.
Outcome apply_smt(Point& point, Launch& launch);

// For a point whose CPUs are chosen: Unavailable if it is called smt=on, but is the very
// configuration that the same sweep measures as smt=off.
Outcome check_smt_is_distinct(const SweepSpec& spec, const Machine& machine, Point& point);

}  // namespace rigscale::cli
