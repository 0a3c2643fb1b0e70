// The course of a sweep from its command line to its exit status, which `sweep` and `play` share.
#pragma once

#include <functional>
#include <vector>

#include "cli/commands/command.h"
#include "cli/io/output_file.h"
#include "cli/study/study.h"

namespace rigscale::cli {

// What a command adds. Each function is optional, and they are called in this order.
struct SweepKind {
  bool plays = false;
  std::function<void(SweepSpec&)> amend;
  // Files that the runs write, to be checked with the result and the report.
  std::function<std::vector<OutputFile>(const Study&)> other_outputs;
  // Once the points are planned and the rigs described, unless it is a dry run.
  std::function<void(Study&)> prepare;
};

std::vector<Option> sweep_options(bool plays);

ExitStatus conduct_sweep(const Arguments& arguments, const SweepKind& kind);

}  // namespace rigscale::cli
