// What one RIG|SCENE argument of `play` holds: sets, rigs, or both.
#pragma once

#include "cli/study/child/cast.h"
#include "scenes/open.h"

namespace rigscale::cli {

struct Shot {
  // Opens the sets, which must come before any thread is started.
  explicit Shot(const RunRequest& typed);
  // This may come after.
  void load_rigs(const RunSetup& setup);

  bool has_rigs() const { return !opened.rigs.empty(); }

  // Without sets, these two are those of `sweep`.
  std::string workload() const;
  std::string checksum(const std::string& of_rigs) const;

  // All but the times of evaluation.
  Description describe() const;

  scenes::Opened opened;
  RunRequest request;  // with only the rigs in its content
  Cast cast;
  double open_ms = 0;
};

}  // namespace rigscale::cli
