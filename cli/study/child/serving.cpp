#include "cli/study/child/serving.h"

#include <fcntl.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <stdexcept>

#include "cli/commands/replay.h"
#include "cli/io/output_file.h"
#include "cli/study/axes/axis.h"

namespace rigscale::cli {
namespace {

// A parent of another build may send fewer axes, which then keep their defaults, but an axis or a
// value that this build does not know must not pass for one that it does.
void check_settings(const Settings& settings) {
  for (const auto& setting : settings) {
    const auto axis = std::find_if(play_axes().begin(), play_axes().end(),
                                   [&](const Axis& each) { return each.name == setting.first; });
    if (axis == play_axes().end()) {
      throw std::invalid_argument("this build has no axis --" + setting.first + ".");
    }
    axis->parse("--" + setting.first, setting.second);
  }
}

}  // namespace

std::vector<Option> child_options() {
  std::vector<Option> options{
      {"--animation", "INDEX|NAME"}, {"--plugin", "LIB", "", true}, {"--hide", "OUTPUT", "", true}};
  options.insert(options.end(), {{"--play"}, {"--play-option", "NAME=VALUE", "", true}});
  for (const Option& option : replay_options()) options.push_back(option);
  return options;
}

Content read_child_content(const Arguments& arguments) {
  Content content{arguments.operands.front(), arguments.text("--animation").value_or(""),
                  arguments.all("--plugin"), arguments.all("--hide"),
                  read_replay_options(arguments)};
  if (!arguments.has("--play")) return content;
  content.play.emplace();
  for (const std::string& option : arguments.all("--play-option")) {
    const std::size_t equals = option.find('=');
    (*content.play)["--" + option.substr(0, equals)] = option.substr(equals + 1);
  }
  return content;
}

void become_child(const Arguments& arguments) {
  if (fcntl(kReportDescriptor, F_SETFD, FD_CLOEXEC) != 0) {
    throw std::invalid_argument(arguments.command_line.at(1) +
                                " is started by `rigscale sweep` or `gate`, not by hand.");
  }
  // Ctrl-C reaches the whole process group, and it is the parent that acts on it.
  std::signal(SIGINT, SIG_IGN);
  // Started as /proc/self/exe, the process would be listed as "exe".
  prctl(PR_SET_NAME, "rigscale");
}

Outcome apply_axes(const RunRequest& request, RunSetup& setup) {
  check_settings(request.settings);
  for (const Axis& axis : play_axes()) {
    if (axis.apply == nullptr || !request.settings.contains(axis.name)) continue;
    const Outcome applied = axis.apply(request, setup);
    if (!applied) return Unavailable{skip_reason(axis, request.settings, applied)};
  }
  return Done{};
}

void Heartbeat::operator()() {
  constexpr double kPeriodSeconds = 0.25;
  if (since_last_.seconds() < kPeriodSeconds) return;
  write_all(kReportDescriptor, "\n");
  since_last_ = {};
}

}  // namespace rigscale::cli
