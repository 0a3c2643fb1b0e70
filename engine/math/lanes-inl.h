// `Lanes`, a SIMD vector that behaves like a float, and all of math.h compiled for it.
//
// Include after <hwy/foreach_target.h>: Highway reads this file once per instruction set. Inside
// rigscale::HWY_NAMESPACE the generic templates work on both float and Lanes.
#if defined(RIGSCALE_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RIGSCALE_LANES_INL_H
#undef RIGSCALE_LANES_INL_H
#else
#define RIGSCALE_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace rigscale::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using LaneTag = hn::CappedTag<float, 16>;
inline constexpr std::size_t kLanes = hn::MaxLanes(LaneTag());

struct LaneMask {
  hn::Mask<LaneTag> bits;
};

struct Lanes {
  hn::Vec<LaneTag> v;

  Lanes() = default;
  HWY_INLINE Lanes(hn::Vec<LaneTag> vector) : v(vector) {}
  HWY_INLINE Lanes(float all) : v(hn::Set(LaneTag(), all)) {}

  static HWY_INLINE Lanes load(const float* from) { return hn::LoadU(LaneTag(), from); }
  HWY_INLINE void store(float* to) const { hn::StoreU(v, LaneTag(), to); }
};

HWY_INLINE Lanes operator+(Lanes a, Lanes b) { return hn::Add(a.v, b.v); }
HWY_INLINE Lanes operator-(Lanes a, Lanes b) { return hn::Sub(a.v, b.v); }
HWY_INLINE Lanes operator*(Lanes a, Lanes b) { return hn::Mul(a.v, b.v); }
HWY_INLINE Lanes operator/(Lanes a, Lanes b) { return hn::Div(a.v, b.v); }
HWY_INLINE Lanes operator-(Lanes a) { return hn::Neg(a.v); }
HWY_INLINE LaneMask operator<(Lanes a, Lanes b) { return {hn::Lt(a.v, b.v)}; }
HWY_INLINE LaneMask operator>(Lanes a, Lanes b) { return {hn::Gt(a.v, b.v)}; }
HWY_INLINE Lanes sqrt(Lanes x) { return hn::Sqrt(x.v); }
HWY_INLINE Lanes abs(Lanes x) { return hn::Abs(x.v); }
HWY_INLINE Lanes select(LaneMask condition, Lanes yes, Lanes no) {
  return hn::IfThenElse(condition.bits, yes.v, no.v);
}

#include "engine/math/generic/all.inc"

}  // namespace rigscale::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
