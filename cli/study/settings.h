// The value of every axis at one point.
#pragma once

#include <map>
#include <string>

namespace rigscale::cli {

// By the axis's name, in the one spelling that Axis::parse gives: numbers are written out.
using Settings = std::map<std::string, std::string>;

// For a numeric axis.
double number_setting(const Settings& settings, const std::string& axis);

inline bool is_drawn(const Settings& settings) {
  return settings.contains("draw") && settings.at("draw") != "none";
}

}  // namespace rigscale::cli
