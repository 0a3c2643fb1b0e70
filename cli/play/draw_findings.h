// What a run reports of its draw stage, and the pictures that it saves. None of this is timed.
#pragma once

#include "cli/play/show.h"

namespace rigscale::cli {

// What is read on both sides of the timed frames.
struct DrawReading {
  double rss_mb = 0;
  draw::StreamFigures streaming;
};
DrawReading read_draw_stage(const Viewport& viewport);

struct DrawnRun {
  const RunRequest& request;
  Show& show;
  Viewport& viewport;
  DrawReading before, after;
};

// Draws the run's last frame once more, and adds `stages_ms`, `draw`, `image_checksum`, notes and
// warnings. Returns the picture for the report, if the request asks for it.
std::string add_draw_findings(const DrawnRun& run, Json& findings);

}  // namespace rigscale::cli
