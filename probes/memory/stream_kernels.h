// The loops that measure memory bandwidth. Arrays are aligned to a page, and `count` is a multiple
// of kStreamStep.
#pragma once

#include <cstddef>

namespace rigscale::probes {

inline constexpr size_t kStreamStep = 16;

double stream_read(const double* a, size_t count);  // gives the sum
void stream_write(double* a, double value, size_t count);
void stream_copy(double* a, const double* b, size_t count);  // from b
void stream_triad(double* a, const double* b, const double* c, double scale, size_t count);
void stream_update(double* a, double scale, size_t count);  // multiplies in place

}  // namespace rigscale::probes
