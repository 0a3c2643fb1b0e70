// A study as the `rigscale-sweep` document of docs/schemas/sweep.schema.json.
#pragma once

#include "cli/io/console.h"
#include "cli/study/study.h"

namespace rigscale::cli {

inline constexpr const char* kSweepFormat = "rigscale-sweep";
inline constexpr int kSweepVersion = 1;

Json result_json(const Study& study);

}  // namespace rigscale::cli
