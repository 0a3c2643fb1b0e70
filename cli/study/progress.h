// A progress bar on standard error, drawn only if that is a terminal.
#pragma once

#include <string>

#include "cli/io/stopwatch.h"

namespace rigscale::cli {

// "8 s", "4 min 20 s" or "2 h 5 min".
std::string format_duration(double seconds);

class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar() { clear(); }

  void begin_run(std::string label, double remaining_s);
  // Redraws, a few times a second at most.
  void tick();
  // Call before printing anything else.
  void clear();

 private:
  void draw();

  bool wanted_;
  bool drawn_ = false;
  std::string label_;
  double remaining_s_ = 0;
  Stopwatch since_start_, since_run_, since_drawn_;
};

}  // namespace rigscale::cli
