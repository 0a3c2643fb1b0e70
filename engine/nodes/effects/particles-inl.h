// The parts of a substep that cloth and hair guides share. Include as lanes-inl.h says.
#if defined(RIGSCALE_PARTICLES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RIGSCALE_PARTICLES_INL_H
#undef RIGSCALE_PARTICLES_INL_H
#else
#define RIGSCALE_PARTICLES_INL_H
#endif

#include "engine/nodes/deform/points-inl.h"
#include "engine/nodes/effects/simulation.h"

HWY_BEFORE_NAMESPACE();
namespace rigscale::HWY_NAMESPACE {

HWY_INLINE bool any(bool condition) { return condition; }
HWY_INLINE bool any(LaneMask condition) { return !hn::AllFalse(LaneTag(), condition.bits); }

// One substep. An `offset` is a particle's place in the snapshots' arrays.
template <class F>
class Substep {
 public:
  Substep(const Step& step, std::uint32_t index)
      : step_(step),
        start_(index == 0 ? step.from : step.to),
        remaining_(static_cast<float>(step.substeps - 1 - index) / step.substeps),
        per_second_(1 / step.seconds),
        per_frame_(per_second_ / step.substeps),
        placed_(step.placed + std::size_t{index} * step.capsules * Simulation::kPlacedFloats) {}

  // Counted back from the new goal, so that the last substep meets it exactly.
  Vec3T<F> goal(std::size_t offset) const {
    return load_point<F>(step_.to.goal + offset) - goal_move(offset) * F(remaining_);
  }

  // Where the particle would end up if nothing held it.
  Vec3T<F> predict(std::size_t offset) const {
    Vec3T<F> velocity = lerp(goal_move(offset) * F(per_frame_),
                             load_point<F>(start_.velocities + offset), F(step_.kept_motion));
    velocity.y = velocity.y - step_.gravity * step_.seconds;
    // Adding and removing this drops what is left of a motion that dies away towards zero, long
    // before it becomes denormal.
    const Vec3T<F> floor{F(0x1p-30f), F(0x1p-30f), F(0x1p-30f)};
    return load_point<F>(start_.positions + offset) + velocity * F(step_.seconds) + floor - floor;
  }

  Vec3T<F> outside_colliders(Vec3T<F> point) const {
    const float* next = placed_;
    for (std::uint32_t i = 0; i < step_.capsules; ++i, next += Simulation::kPlacedFloats) {
      const Vec3T<F> from_start = point - splat_vec3<F>(next), axis = splat_vec3<F>(next + 3);
      const float inverse_square_length = next[6], start_radius = next[7], taper = next[8];
      const F along = clamp(dot(from_start, axis) * inverse_square_length, 0, 1);
      const Vec3T<F> outward = from_start - axis * along;
      const F radius = start_radius + along * taper;
      const auto inside = dot(outward, outward) < radius * radius;
      if (!any(inside)) continue;
      point = select(inside, point - outward + normalize(outward) * radius, point);
    }
    return point;
  }

  // Moves the particle, and gives it the velocity that took it there.
  void finish(std::size_t offset, const Vec3T<F>& position) const {
    const Vec3T<F> move = position - load_point<F>(start_.positions + offset);
    store_point(move * F(per_second_), step_.to.velocities + offset);
    store_point(position, step_.to.positions + offset);
  }

  Vec3T<F> finished(std::size_t offset) const { return load_point<F>(step_.to.positions + offset); }

 private:
  Vec3T<F> goal_move(std::size_t offset) const {
    return load_point<F>(step_.to.goal + offset) - load_point<F>(step_.from.goal + offset);
  }

  Step step_;
  Snapshot start_;
  float remaining_, per_second_, per_frame_;
  const float* placed_;
};

}  // namespace rigscale::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
