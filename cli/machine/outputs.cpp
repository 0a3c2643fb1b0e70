#include "cli/machine/outputs.h"

#include <algorithm>
#include <array>

#include "cli/io/console.h"
#include "cli/io/output_file.h"

namespace rigscale::cli {
namespace fs = std::filesystem;
namespace {

bool is_captured_file(const fs::path& file, const fs::path& sysroot) {
  std::error_code error;
  const fs::path real = fs::canonical(file, error);
  if (error || is_stream(file)) return false;
  return std::ranges::any_of(std::array{"sys", "proc", "run/udev", "sos_commands"}, [&](auto part) {
    const fs::path folder = fs::canonical(sysroot / part, error);
    return !error && std::ranges::mismatch(folder, real).in1 == folder.end();
  });
}

}  // namespace

std::vector<fs::path> named_files(const Arguments& arguments,
                                  const std::vector<std::string>& options) {
  std::vector<fs::path> files;
  for (const std::string& option : options) {
    for (const std::string& value : arguments.all(option)) files.emplace_back(value);
  }
  return files;
}

Outputs::Outputs(const Arguments& arguments, const std::vector<std::string>& options,
                 const std::vector<fs::path>& inputs)
    : arguments_(arguments), text_wanted_(!arguments.json()) {
  std::vector<OutputFile> files;
  std::vector<fs::path> guarded = inputs;
  for (const std::string& option : options) {
    const std::optional<std::string> path = arguments.text(option);
    if (!path) continue;
    files.push_back({option, *path});
    if (is_standard_output(*path)) text_wanted_ = false;
    const std::optional<std::string> sysroot = arguments.text("--sysroot");
    if (sysroot && is_captured_file(*path, *sysroot)) guarded.emplace_back(*path);
  }
  check_outputs(files, guarded, arguments.json());
}

void Outputs::write(const std::string& option, const std::function<std::string()>& render) const {
  const std::optional<std::string> path = arguments_.text(option);
  if (!path) return;
  write_file(*path, render());
  if (!is_stream(*path)) print_status("Wrote " + *path);
}

}  // namespace rigscale::cli
