// Which of a sweep's runs are traced, and a point's `losses` from what those runs found.
#pragma once

#include "cli/io/console.h"
#include "cli/study/study.h"

namespace rigscale::cli {

// Whether the point has or is a one-thread baseline, in a sweep with other thread counts.
bool needs_tracing(const Study& study, const Point& point);

// Sets what the child needs for that.
void ask_for_tracing(const Study& study, const Point& point, RunRequest& request);

// Sets `losses` and `loss_evidence`. Both points are measured; they may be the same one.
void add_losses(const Point& base, const Point& point, double efficiency, Json& json);

}  // namespace rigscale::cli
