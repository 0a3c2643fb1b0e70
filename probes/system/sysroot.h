// The kernel's files, on this machine or in a folder that holds a copy of another machine's.
// Paths are given as the kernel names them ("/sys/..."). Links never lead out of the folder.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace rigscale::probes {

inline const std::string kCpuFolder = "/sys/devices/system/cpu";

class Sysroot {
 public:
  Sysroot() = default;  // this machine

  // Throws std::invalid_argument unless `folder` holds sys/devices/system/cpu.
  explicit Sysroot(const std::filesystem::path& folder);

  bool is_live() const { return folder_ == "/"; }
  const std::filesystem::path& folder() const { return folder_; }

  // Where `path` really is, with its links followed. Empty if that is outside the folder.
  std::filesystem::path locate(const std::string& path) const;

  bool exists(const std::string& path) const;

  // The content without surrounding white space; empty if the file cannot be read.
  std::optional<std::string> read(const std::string& path) const;
  std::optional<double> read_number(const std::string& path) const;

  // Replaces the content of a file that exists. Gives 0, or errno.
  int write(const std::string& path, const std::string& value) const;

  // The names in a folder, with "cpu2" before "cpu10".
  std::vector<std::string> list(const std::string& path) const;

 private:
  std::filesystem::path folder_ = "/";
};

}  // namespace rigscale::probes
