// Memory for a measurement, and how much of it to take.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "probes/memory/policy.h"
#include "probes/system/maybe.h"

namespace rigscale::probes {

// Fresh pages, which land where the thread that first writes them says.
class Region {
 public:
  enum Pages : uint8_t {
    kUsual,  // what any program gets
    kHuge,   // asks for huge pages, so that a walk at random times the memory and not the TLB
  };

  Region() = default;
  static Maybe<Region> map(size_t bytes, Pages pages);

  template <typename T>
  T* as() const {
    return static_cast<T*>(start_);
  }

 private:
  std::shared_ptr<void> mapping_;
  void* start_ = nullptr;
};

// The size of arrays that `threads` threads must pass through for caches of `cache_bytes` not to
// matter. `lean` takes the least that will do. Unavailable if too little memory is free.
Maybe<size_t> bytes_beyond_cache(double cache_bytes, int threads, const MemoryPolicy& policy,
                                 bool lean);

}  // namespace rigscale::probes
