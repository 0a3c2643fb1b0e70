#include "cli/play/scratch.h"

#include <fmt/format.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <stdexcept>

namespace rigscale::cli {

ScratchFolder::ScratchFolder() {
  const char* named = std::getenv("TMPDIR");
  const std::filesystem::path parent = named != nullptr && *named != '\0' ? named : "/tmp";
  path_ = std::filesystem::absolute(parent / "rigscale-XXXXXX");
  if (mkdtemp(path_.data()) != nullptr) return;
  throw std::runtime_error(
      fmt::format("cannot make a folder in {}: {}.\nSet TMPDIR to one that can be written.",
                  parent.string(), std::strerror(errno)));
}

ScratchFolder::~ScratchFolder() {
  std::error_code unused;
  std::filesystem::remove_all(path_, unused);
}

}  // namespace rigscale::cli
