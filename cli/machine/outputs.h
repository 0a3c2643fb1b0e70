// The files that `machine`, `audit` and their reports write, each named by an option.
#pragma once

#include <filesystem>
#include <functional>

#include "cli/commands/command.h"

namespace rigscale::cli {

// Every value of those options.
std::vector<std::filesystem::path> named_files(const Arguments& arguments,
                                               const std::vector<std::string>& options);

class Outputs {
 public:
  // Throws as check_outputs() does, and for a file of the capture that --sysroot names.
  Outputs(const Arguments& arguments, const std::vector<std::string>& options,
          const std::vector<std::filesystem::path>& inputs);

  // Does nothing unless the option was given.
  void write(const std::string& option, const std::function<std::string()>& render) const;

  // Whether standard output is still free for a summary.
  bool text_wanted() const { return text_wanted_; }

 private:
  const Arguments& arguments_;
  bool text_wanted_;
};

}  // namespace rigscale::cli
