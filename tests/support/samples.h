// Finds the public sample files, which live outside the project.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

namespace rigscale::test {

inline std::filesystem::path samples() {
  const char* folder = std::getenv("RIGSCALE_SAMPLES");
  return folder != nullptr ? folder : "../shared/samples";
}

}  // namespace rigscale::test

// Skips the calling test when the samples are absent.
#define RIGSCALE_NEED_SAMPLES()                                  \
  if (!std::filesystem::is_directory(rigscale::test::samples())) \
  GTEST_SKIP() << "no sample files: set RIGSCALE_SAMPLES to their folder"
