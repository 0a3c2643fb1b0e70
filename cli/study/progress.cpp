#include "cli/study/progress.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "cli/io/console.h"

namespace rigscale::cli {
namespace {

constexpr const char* kEraseLine = "\r\033[K";

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

std::string format_duration(double seconds) {
  const auto whole = std::max(1LL, std::llround(seconds));
  if (whole < 100) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

ProgressBar::ProgressBar() : wanted_(progress_wanted()) {}

void ProgressBar::begin_run(std::string label, double remaining_s) {
  label_ = std::move(label);
  // One byte is then one column, so that the line can be cut to fit.
  std::replace_if(
      label_.begin(), label_.end(),
      [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
  remaining_s_ = remaining_s;
  since_run_ = {};
  draw();
}

void ProgressBar::tick() {
  constexpr double kRedrawSeconds = 0.4;
  if (since_drawn_.seconds() >= kRedrawSeconds) draw();
}

void ProgressBar::clear() {
  if (drawn_) std::fputs(kEraseLine, stderr);
  drawn_ = false;
}

void ProgressBar::draw() {
  if (!wanted_) return;
  constexpr int kWidth = 20;
  const double left_s = std::max(0.1, remaining_s_ - since_run_.seconds());
  const double done = since_start_.seconds() / (since_start_.seconds() + left_s);
  std::string line = fmt::format("[{:<{}}] {:3.0f}%  {} remaining  {}",
                                 std::string(std::lround(done * kWidth), '#'), kWidth, done * 100,
                                 format_duration(left_s), label_);
  line.resize(std::min(line.size(), terminal_columns() - 1));
  std::fputs((kEraseLine + line).c_str(), stderr);
  drawn_ = true;
  since_drawn_ = {};
}

}  // namespace rigscale::cli
