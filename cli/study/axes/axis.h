// One dimension of a sweep: how its values are typed, and what they do at each stage of a run.
// A new axis is one file in this folder and one line in axis_table.cpp.
//
// Hooks are optional and are called in the table's order. One that gives Unavailable makes the
// point a skipped one, with "AXIS=VALUE skipped: " put before the reason.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/study/child/run_setup.h"
#include "cli/study/study.h"
#include "probes/system/maybe.h"

namespace rigscale::cli {

using probes::Done;
using probes::Outcome;
using probes::Unavailable;

class Hardware;

// What the parent holds for the length of one run.
struct Launch {
  const SweepSpec& spec;
  const Machine& machine;
  Hardware& hardware;
  std::map<std::string, std::string> environment;  // laid over the parent's
  // Released last to first once the child has been reaped, whatever ended it.
  std::vector<std::shared_ptr<void>> guards;

  ~Launch() {
    while (!guards.empty()) guards.pop_back();
  }
};

using Values = std::vector<std::string>;

// Takes one item of a comma list, trimmed and in lower case, and gives its values in their one
// spelling. Throws std::invalid_argument with `place` at the head of the message.
using ValueParser = std::function<Values(const std::string& place, const std::string& item)>;

struct Axis {
  std::string name;  // its flag, without the dashes
  std::string help;
  std::string default_value;
  bool numeric = false;  // results hold its values as numbers
  ValueParser parse;

  // In the parent, dry runs included. `point` has the values of the axes before this one.
  // `expand` turns a value that depends on the machine, such as "max", into plain ones.
  Values (*expand)(const std::string& value, const Machine&, const Point& point) = nullptr;
  // Sees the point once its own value is set, but not those of later axes.
  Outcome (*plan)(const SweepSpec&, const Machine&, Point& point) = nullptr;

  // In the parent, before each run.
  Outcome (*before_run)(Point& point, Launch& launch) = nullptr;

  // After it, before the launch's guards are released: did the setting hold?
  Outcome (*after_run)(const Point& point, const Launch& launch) = nullptr;

  // In the child, while it has one thread and no rig.
  Outcome (*apply)(const RunRequest& request, RunSetup& setup) = nullptr;
};

// Those of `sweep`, and those followed by the ones that `play` adds.
const std::vector<Axis>& all_axes();
const std::vector<Axis>& play_axes();
inline const std::vector<Axis>& axes_of(const SweepSpec& spec) {
  return spec.plays ? play_axes() : all_axes();
}

// Reads comma lists, dropping repeated values.
Values parse_axis(const Axis& axis, const std::string& place,
                  const std::vector<std::string>& lists);

std::string skip_reason(const Axis& axis, const Settings& settings, const Outcome& outcome);

// Parts for making an axis.

// Accepts `names`, of which the first is the default, and lists them after `help`.
Axis choice_axis(std::string name, const std::string& help, const Values& names);
Axis choice_axis(std::string name, const std::string& help,
                 std::span<const std::string_view> names);
// Accepts "4" and "1-8".
ValueParser whole_numbers(int least, int most);
ValueParser real_numbers(double least, double most);

// The enumerator that stands where `value` does in `names`.
template <class Enum>
Enum enumerator(std::span<const std::string_view> names, std::string_view value) {
  std::size_t index = 0;
  while (index + 1 < names.size() && names[index] != value) ++index;
  return static_cast<Enum>(index);
}

}  // namespace rigscale::cli
