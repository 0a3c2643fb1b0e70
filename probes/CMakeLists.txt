pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
find_package(ZLIB REQUIRED)

rigscale_library(rigscale_probes COLD
  DIRS system topology affinity
  USES PkgConfig::hwloc ZLIB::ZLIB fmt::fmt Threads::Threads)
