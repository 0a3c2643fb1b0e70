// Imports USD by running OpenUSD's Python in another process.
//
// OpenUSD brings its own oneTBB, which in this process would replace the scheduler being measured.
#pragma once

#include <filesystem>
#include <map>
#include <string_view>

#include "rigs/import/importer.h"

namespace rigscale {

bool is_usd(std::string_view bytes);
// Throws std::runtime_error, saying how to add OpenUSD, if there is none.
Rig import_usd(const ImportJob& job);

struct UsdModule {
  std::string_view name, text;
};

// Runs these modules after the importer's own, which they may import, and gives the answer of the
// last one's main(path, word). Throws as import_usd does.
std::string run_usd_modules(const ImportJob& job, std::span<const UsdModule> modules,
                            const std::string& word);

// The Python that is run: RIGSCALE_USD_PYTHON, or else the one that install-usd.sh makes.
std::filesystem::path usd_python();

// The converter's modules and install-usd.sh, by file name.
const std::map<std::string_view, std::string_view>& usd_scripts();

}  // namespace rigscale
