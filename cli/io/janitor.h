// Removes a temporary folder if this process is killed before it can. It does nothing otherwise.
#pragma once

#include <filesystem>

#include "probes/system/helper_process.h"

namespace rigscale::cli {

class Janitor {
 public:
  // The caller must have no other threads. Throws std::system_error.
  explicit Janitor(const std::filesystem::path& folder);

 private:
  probes::HelperProcess process_;
};

}  // namespace rigscale::cli
