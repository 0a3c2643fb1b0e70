#include "engine/draw/index/store.h"

#include <stdexcept>

namespace rigscale::draw {

BlockPtr Store::reserve(std::uint64_t size, std::uint64_t alignment) {
  if (BlockPtr block = resident.allocate(size, alignment)) return block;
  throw std::invalid_argument(
      "the scene needs more than the 2 GB that one buffer can hold.\nUse a smaller scene or "
      "--subdiv-level, or `rigscale convert` it to a point cache, which is streamed.");
}

}  // namespace rigscale::draw
