#include "rigs/import/costs/cost_file.h"

#include "rigs/import/text.h"

namespace rigscale::costs {

CostFile read_cost_file(std::string_view text, MemoryBudget& memory) {
  if (text.starts_with("#File Version")) {
    throw BadFile("this is Maya's own form of a profiler recording.",
                  "Save the recording as CSV, as docs/maya.md shows.");
  }
  std::string_view start = trimmed(text);
  if (start.starts_with('[')) start = trimmed(start.substr(1));
  const bool is_json = start.starts_with('{') || start.starts_with('[') || start == "]";
  CostFile file = is_json ? read_chrome_trace(text, memory) : read_cost_table(text, memory);
  if (file.rows.empty() && file.events.empty()) {
    throw BadFile("the file holds no costs.",
                  "Give a CSV of names and microseconds, a Chrome trace, or Maya's profiler CSV.");
  }
  return file;
}

}  // namespace rigscale::costs
