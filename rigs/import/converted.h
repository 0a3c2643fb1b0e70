// Imports a file by way of a converter in another process, and does so once for a whole sweep.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "rigs/import/importer.h"
#include "rigs/import/isolate.h"

namespace rigscale {

// From now on, this process and those that it starts keep each conversion in one file in memory,
// which goes when they do. They must not load rigs at the same time. Call before starting threads.
void share_conversions();

// `convert` runs as in run_isolated, and gives the bytes of a asset::Conversion. It may depend on
// the job's file, but on no option other than `for_drawing`.
Rig import_converted(const ImportJob& job, std::string_view format, const Isolation& isolation,
                     const std::function<std::string()>& convert);

}  // namespace rigscale
