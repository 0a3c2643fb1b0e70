// Everything that decides which nodes the next evaluation of an instance must run.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace rigscale {

// One flag per node, 0 or 1.
using NodeFlags = std::vector<std::uint8_t>;

struct Changes {
  // Nodes left dirty by earlier frames, because nothing visible needed them; null means all.
  // Equal sets share one object, so comparing the pointers is enough.
  std::shared_ptr<const NodeFlags> stale;
  bool time = false;
  std::vector<std::uint32_t> edited;  // control nodes set by hand, in rising order
  std::vector<std::uint8_t> visible;  // one flag per output

  bool operator==(const Changes&) const = default;
};

}  // namespace rigscale
