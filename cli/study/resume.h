// Takes up a sweep from its saved result.
#pragma once

#include <filesystem>

#include "cli/study/study.h"

namespace rigscale::cli {

// Gives a freshly planned study the runs saved in `file`, which is only read. Points that crashed
// or hung are tried again. Throws std::invalid_argument unless the file holds the same points and
// workloads, measured in the same way by the same build on the same machine; --repeats and
// --budget may differ.
void resume_study(Study& study, const std::filesystem::path& file);

// For a sweep that is about to start afresh in `file`: if that holds the runs of an unfinished one,
// copies it to FILE.unfinished and says so. A forgotten --resume then loses nothing.
void keep_unfinished(const std::filesystem::path& file);

}  // namespace rigscale::cli
