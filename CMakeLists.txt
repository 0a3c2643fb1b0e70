cmake_minimum_required(VERSION 3.25)
project(rigscale VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Measures how character rigs scale, and why they stop")

option(RIGSCALE_TESTS "Build the tests" OFF)
option(RIGSCALE_BENCHMARKS "Build the benchmarks in tests/bench" OFF)
option(RIGSCALE_WERROR "Treat compiler warnings as errors" OFF)
option(RIGSCALE_ENGINE_ONLY "Build only the engine and the rigs, as the sanitizer presets do" OFF)
set(RIGSCALE_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

include(GNUInstallDirs)
include(cmake/compiler.cmake)
include(cmake/embed.cmake)
include(cmake/targets.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

set(parts engine rigs)
if(NOT RIGSCALE_ENGINE_ONLY)
  list(APPEND parts probes reports cli)
endif()
foreach(part IN LISTS parts)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()

if(RIGSCALE_TESTS OR RIGSCALE_BENCHMARKS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(NOT RIGSCALE_ENGINE_ONLY)
  include(cmake/package.cmake)
endif()
