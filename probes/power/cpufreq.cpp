#include "probes/power/cpufreq.h"

#include <fmt/core.h>

#include "probes/system/text.h"
#include "probes/topology/host.h"

namespace rigscale::probes {
namespace {

std::vector<std::string> policy_folders(const Sysroot& root) {
  std::vector<std::string> folders;
  const std::string parent = kCpuFolder + "/cpufreq/";
  for (const std::string& name : root.list(parent)) {
    if (name.starts_with("policy")) folders.push_back(parent + name);
  }
  if (!folders.empty()) return folders;

  // Older kernels keep a policy in the folder of its first CPU, and link the other CPUs to it.
  std::vector<std::filesystem::path> seen;
  for (const std::string& name : root.list(kCpuFolder)) {
    const std::string folder = fmt::format("{}/{}/cpufreq", kCpuFolder, name);
    std::error_code missing;
    const std::filesystem::path real = std::filesystem::canonical(root.locate(folder), missing);
    if (missing || contains(seen, real)) continue;
    seen.push_back(real);
    folders.push_back(folder);
  }
  return folders;
}

}  // namespace

std::vector<std::string> policy_files(const Sysroot& root, const std::string& name) {
  std::vector<std::string> files;
  for (const std::string& folder : policy_folders(root)) {
    const std::string file = fmt::format("{}/{}", folder, name);
    if (root.read(folder + "/affected_cpus") != "" && root.read(file)) files.push_back(file);
  }
  return files;
}

std::optional<std::string> policy_value(const Sysroot& root, const std::string& name) {
  std::optional<std::string> common;
  for (const std::string& file : policy_files(root, name)) {
    const std::optional<std::string> value = root.read(file);
    if (common && common != value) return "mixed";
    common = value;
  }
  return common;
}

Unavailable no_frequency_control(const Sysroot& root, const std::string& what) {
  if (const std::optional<std::string> driver = policy_value(root, "scaling_driver")) {
    return {fmt::format(
        "the {0} driver offers no {1} control here. Enable {1} control in the BIOS, or change it "
        "there and compare two sweeps with --label.",
        *driver, what)};
  }
  if (describe_host(root).hypervisor) {
    return {fmt::format("this virtual machine has no cpufreq driver. Run on the host to sweep {}.",
                        what)};
  }
  return {fmt::format(
      "the kernel has no cpufreq policies, so the firmware decides the clock. Choose the BIOS "
      "profile that gives the OS control to sweep {}.",
      what)};
}

}  // namespace rigscale::probes
