// Included inside a namespace, by math.h and lanes-inl.h only. Each part builds on those above it.

#include "engine/math/generic/scalar.inc"

#include "engine/math/generic/vec3.inc"

#include "engine/math/generic/quat.inc"

#include "engine/math/generic/affine.inc"
