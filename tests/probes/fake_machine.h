// A scratch sysroot whose files can refuse, ignore or react to writes as the kernel's do.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "probes/system/sysroot.h"

namespace rigscale::test {

// One at a time. A path without a leading slash is relative to /sys/devices/system/cpu.
class FakeMachine {
 public:
  // Empty, or a copy of one of the sysfs samples.
  explicit FakeMachine(const std::string& sample = "");
  FakeMachine(const FakeMachine&) = delete;
  ~FakeMachine();

  probes::Sysroot root() const { return probes::Sysroot(folder_); }
  std::filesystem::path path(const std::string& name) const;

  void put(const std::string& name, const std::string& value);
  std::string get(const std::string& name) const;

  // Every file and its content.
  std::map<std::string, std::string> snapshot() const;

  // From now on the product's writes under /sys go to `store`, which gives 0 or an errno. A file
  // changes only if `store` calls put().
  using Store = std::function<int(const std::string& name, const std::string& value)>;
  void on_write(Store store);

  // Gives -1 for a write that is not this object's to answer.
  int intercept(int descriptor, const std::string& text);

 private:
  std::filesystem::path folder_;
  std::map<std::string, std::string> values_;
  Store store_;
};

}  // namespace rigscale::test
