// --allocator: the library behind malloc and operator new, preloaded into the child.
#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "cli/study/axes/axis.h"
#include "probes/system/text.h"

namespace rigscale::cli {
namespace {

struct Allocator {
  std::string_view name;
  std::string_view stem;     // how the name of the file that defines malloc starts
  std::string_view preload;  // found by the dynamic loader, which also reads LD_LIBRARY_PATH
  std::string_view package;
};

constexpr std::array<Allocator, 4> kAllocators{{
    {"tbb", "libtbbmalloc_proxy", "libtbbmalloc_proxy.so.2", "libtbbmalloc2"},
    {"system", "libc.so", "", ""},
    {"jemalloc", "libjemalloc", "libjemalloc.so.2", "libjemalloc2"},
    {"mimalloc", "libmimalloc", "libmimalloc.so.2", "libmimalloc2.0"},
}};

const Allocator& allocator_of(const Settings& settings) {
  return *std::find_if(kAllocators.begin(), kAllocators.end() - 1, [&](const Allocator& each) {
    return each.name == settings.at("allocator");
  });
}

std::string file_name(const std::string& path) { return std::filesystem::path(path).filename(); }

// The user's own preloads stay, apart from allocators, which would compete with the one asked for.
Outcome before_run(Point& point, Launch& launch) {
  const char* inherited = std::getenv("LD_PRELOAD");
  std::string others = inherited != nullptr ? inherited : "";
  std::replace(others.begin(), others.end(), ':', ' ');
  std::string preload(allocator_of(point.settings).preload);
  for (const std::string& library : probes::words(others)) {
    const auto matches = [&](const Allocator& each) {
      return file_name(library).starts_with(each.stem);
    };
    if (std::none_of(kAllocators.begin(), kAllocators.end(), matches)) preload += " " + library;
  }
  launch.environment["LD_PRELOAD"] = preload;
  return Done{};
}

// The loader carries on without a preload that it cannot find, so ask whose malloc is in force.
Outcome apply(const RunRequest& request, RunSetup& setup) {
  Dl_info owner{};
  const bool found = dladdr(dlsym(RTLD_DEFAULT, "malloc"), &owner) != 0;
  const std::string library = found ? file_name(owner.dli_fname) : "an unknown library";
  const Allocator& wanted = allocator_of(request.settings);
  setup.used["allocator"] = library;
  if (library.starts_with(wanted.stem)) return Done{};
  if (wanted.preload.empty()) {
    return Unavailable{fmt::format(
        "malloc comes from {}. Take it out of LD_PRELOAD and /etc/ld.so.preload.", library)};
  }
  return Unavailable{fmt::format(
      "{} could not be preloaded, so malloc comes from {}. Install it (Debian: {}), or use "
      "--allocator system.",
      wanted.preload, library, wanted.package)};
}

}  // namespace

Axis allocator_axis() {
  Values names;
  for (const Allocator& allocator : kAllocators) names.emplace_back(allocator.name);
  Axis axis = choice_axis("allocator", "Whose malloc is used", names);
  axis.before_run = before_run;
  axis.apply = apply;
  return axis;
}

}  // namespace rigscale::cli
