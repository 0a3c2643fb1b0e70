// Which runs of a sweep save pictures, and under which names.
//
// The first point that draws gets the names as typed. Each other point whose picture could differ
// gets them with its rig and settings added: shot.png and shot_cull-none.png.
#pragma once

#include <vector>

#include "cli/io/output_file.h"
#include "cli/study/study.h"

namespace rigscale::cli {

// Asks the run for Run::picture.
inline constexpr const char* kReportPictureOption = "--report-picture";

// The snapshots, and the frames that would be replaced in each folder that exists.
std::vector<OutputFile> picture_files(const Study& study);

// Throws std::invalid_argument if one cannot be made.
void make_picture_folders(const Study& study);

// Leaves the request only the pictures that this run is to make.
void ask_for_pictures(const Study& study, const Point& point, RunRequest& request);

// Such as DIR/frame-0007.png.
std::filesystem::path frame_file(const std::filesystem::path& folder, std::uint64_t frame);

}  // namespace rigscale::cli
