rigscale_library(rigscale_rigs DIRS . generate generate/motion generate/body presets
                 USES rigscale_nodes)

find_package(draco REQUIRED)
find_package(meshoptimizer REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(cgraph REQUIRED IMPORTED_TARGET libcgraph)
rigscale_library(rigscale_load DIRS import import/costs import/gltf import/model import/native
                 USES rigscale_rigs rigscale_plugins nlohmann_json::nlohmann_json draco::draco
                      meshoptimizer::meshoptimizer ZLIB::ZLIB PkgConfig::cgraph)
target_compile_options(rigscale_load PRIVATE $<$<CONFIG:Release>:-O2>)
rigscale_library(rigscale_export COLD DIRS export
                 USES rigscale_graph nlohmann_json::nlohmann_json ZLIB::ZLIB)
rigscale_library(rigscale_measure COLD DIRS measure USES rigscale_load rigscale_eval)
