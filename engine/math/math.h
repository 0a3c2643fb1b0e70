// Vectors, quaternions, 3x4 matrices and trigonometry on plain floats.
//
// The code is in generic/, written once for any number type F. lanes-inl.h compiles the same text
// for SIMD vectors, which is why scalar and vector kernels agree bit for bit. Nothing here calls
// the C library's trigonometry, so results are also the same on every machine.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

namespace rigscale {

#include "engine/math/generic/all.inc"

using Vec3 = Vec3T<float>;
using Quat = QuatT<float>;
using Affine = AffineT<float>;

}  // namespace rigscale
