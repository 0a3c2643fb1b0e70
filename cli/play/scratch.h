// A private temporary folder, removed with all that it holds.
#pragma once

#include <string>

namespace rigscale::cli {

class ScratchFolder {
 public:
  // In TMPDIR. Throws std::runtime_error if it cannot be made.
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace rigscale::cli
