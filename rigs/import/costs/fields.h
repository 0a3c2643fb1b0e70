// The names and limits of a cost node's fields, which JSON and DOT share.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "rigs/import/costs/cost_graph.h"
#include "rigs/import/spellings.h"

namespace rigscale::costs {

inline constexpr std::string_view kGraphFormat = "rigscale-graph";
inline constexpr std::uint64_t kGraphVersion = 1;

inline constexpr double kMostCostUs = 1e9;
inline constexpr double kMostBytes = 16e9;
inline constexpr std::string_view kCostRange = "microseconds from 0 to 1e9, never negative";
inline constexpr std::string_view kBytesRange = "a size from 0 to 16e9, never negative";

// In the order of its enumeration.
using Choices = std::array<std::string_view, 3>;
inline constexpr Choices kBasisNames{"given", "apportioned", "assumed"};

struct FlagField {
  const char* name;
  bool CostNode::*member;
};
inline constexpr std::array kFlagFields{
    FlagField{"parallel", &CostNode::parallel}, FlagField{"static", &CostNode::is_static},
    FlagField{"animated", &CostNode::animated}, FlagField{"control", &CostNode::control}};

}  // namespace rigscale::costs
