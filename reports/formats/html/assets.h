// The style sheet, embedded at build time.
#pragma once

#include <map>
#include <string_view>

namespace rigscale::reports {

// File name -> content.
const std::map<std::string_view, std::string_view>& page_assets();

}  // namespace rigscale::reports
