// The file of --costs: a table of names and costs, a Chrome trace, or Maya's profiler CSV.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "rigs/import/limits.h"

namespace rigscale::costs {

struct CostRow {
  std::string name;  // unique
  double cost_us;
};

// A span of one thread's time, which includes the events nested in it.
struct CostEvent {
  std::string name, other_name;  // either may hold the node's; the first is preferred
  std::uint32_t thread;
  double start_us, duration_us;
  bool from_maya = false;  // the name may stand among other words, or be that of a plug
};

// Has rows or events.
struct CostFile {
  std::vector<CostRow> rows;
  std::vector<CostEvent> events;
  std::vector<std::string> warnings;
};

// Takes UTF-8 without a byte-order mark, and tells the format by content. Throws BadFile.
CostFile read_cost_file(std::string_view text, MemoryBudget& memory);

// The two kinds that read_cost_file chooses between.
CostFile read_cost_table(std::string_view text, MemoryBudget& memory);
CostFile read_chrome_trace(std::string_view text, MemoryBudget& memory);

}  // namespace rigscale::costs
