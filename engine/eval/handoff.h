// Tells the thread sanitizer that what one thread did before handoff_release(key) happens before
// what another does after handoff_acquire(key). In other builds these do nothing.
#pragma once

#ifdef RIGSCALE_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace rigscale {

inline void handoff_release([[maybe_unused]] const void* key) {
#ifdef RIGSCALE_THREAD_SANITIZER
  __tsan_release(const_cast<void*>(key));
#endif
}

inline void handoff_acquire([[maybe_unused]] const void* key) {
#ifdef RIGSCALE_THREAD_SANITIZER
  __tsan_acquire(const_cast<void*>(key));
#endif
}

}  // namespace rigscale
