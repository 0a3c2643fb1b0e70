#include "rigs/generate/motion/choreography.h"

#include "rigs/generate/motion/motion_system.h"

namespace rigscale {
namespace {

// One stride, a step with each foot, takes a second.
SinCos<float> stride(float seconds) { return sin_cos(2 * kPi * seconds); }
// The gestures take the whole loop.
SinCos<float> gesture(float seconds) { return stride(seconds / kPresetSeconds); }

// Turns about the world's axes, as the bone lies at rest: z first, then x, then y.
Vec3 world_turn(const Bone& bone, const Vec3& radians) {
  const Quat turn = axis_angle<float>({0, 1, 0}, radians.y) *
                    axis_angle<float>({1, 0, 0}, radians.x) *
                    axis_angle<float>({0, 0, 1}, radians.z);
  const Quat rest = decompose(bone.rest).rotation;
  const auto m = rigid<float>(conjugate(rest) * turn * rest, {0, 0, 0}).m;
  return {arctan2(m[2][1], m[2][2]), arctan2(-m[2][0], sqrt(m[0][0] * m[0][0] + m[1][0] * m[1][0])),
          arctan2(m[1][0], m[0][0])};
}

Keys cubic_keys(const std::function<Vec3(float)>& motion, int size) {
  constexpr int kSegments = 32;
  constexpr float kNudge = 1 / 128.0f;
  Keys keys{Interpolation::cubic};
  for (int key = 0; key <= kSegments; ++key) {
    const float seconds = kPresetSeconds * static_cast<float>(key) / kSegments;
    const Vec3 slope = (motion(seconds + kNudge) - motion(seconds - kNudge)) * (0.5f / kNudge);
    keys.times.push_back(seconds);
    for (const Vec3& v : {slope, motion(seconds), slope}) {
      const std::array floats{v.x, v.y, v.z};
      keys.values.insert(keys.values.end(), floats.begin(), floats.begin() + size);
    }
  }
  return keys;
}

}  // namespace

Vec3 bone_angles(const Bone& bone, float seconds) {
  const auto is = [&](std::string_view stem) { return bone.name.starts_with(stem); };
  const float side = bone.name.ends_with("_r") ? -1 : 1;
  // 1 when this side's foot is furthest forward, and 1 as it passes the other in the air.
  const float forward = side * stride(seconds).sin, passing = side * stride(seconds).cos;
  const SinCos<float> slow = gesture(seconds);

  if (is("hips")) return world_turn(bone, {0.02f, -0.09f * forward, -0.035f * passing});
  if (is("spine"))
    return world_turn(bone, {0.01f, 0.045f * forward + 0.02f * slow.sin, 0.012f * passing});
  if (is("neck")) return world_turn(bone, {-0.02f, 0.15f * slow.sin - 0.04f * forward, 0});
  if (is("head"))
    return world_turn(bone, {0.05f * slow.cos - 0.03f, 0.25f * slow.sin, 0.04f * slow.sin});
  if (is("jaw")) return world_turn(bone, {0.05f - 0.05f * stride(1.5f * seconds).cos, 0, 0});
  if (is("clavicle")) return world_turn(bone, {0, 0.05f * side * forward, -0.04f * side});
  if (is("upper_arm")) return world_turn(bone, {0.33f * forward, 0, -0.42f * side});
  if (is("forearm")) return {0, 0, -0.35f + 0.2f * forward - 0.12f * side * slow.sin};
  if (is("hand")) return {0.25f * side * slow.cos, 0.08f * forward, 0.1f * passing};
  if (is("thigh")) return world_turn(bone, {-0.33f * forward - 0.12f * passing - 0.12f, 0, 0});
  if (is("shin")) return {0, 0, -0.1f - 0.7f * smoothstep(0.3f + 0.7f * passing - 0.3f * forward)};
  if (is("foot")) return {0, 0, 0.12f * forward};
  if (is("toe")) return {0, 0, 0.4f * smoothstep(-forward)};
  // The fingers close one after another.
  const float curl = 0.5f + 0.5f * gesture(2 * seconds + 12 * bone.head().z + side).sin;
  return {0, 0, is("thumb") ? -0.05f - 0.15f * curl : -0.15f - 0.4f * curl};
}

Vec3 hips_shift(float seconds) {
  return {-0.015f * stride(seconds).cos, -0.017f + 0.015f * stride(2 * seconds).cos, 0};
}

Vec3 foot_shift(float side, float seconds) {
  const float forward = side * stride(seconds).sin, passing = side * stride(seconds).cos;
  return {-0.015f * side, 0.075f * smoothstep(passing) + 0.05f * smoothstep(-forward),
          0.22f * forward};
}

Vec3 hand_shift(float side, float seconds) {
  return {-0.17f * side, -0.07f, 0.1f - 0.1f * side * stride(seconds).sin};
}

float foot_roll(float side, float seconds) {
  const float forward = side * stride(seconds).sin;
  return 0.2f * smoothstep(forward) - 0.42f * smoothstep(-forward);
}

float arm_ik_weight(float side, float seconds) {
  return 0.25f + 0.15f * side * gesture(seconds).cos;
}

Keys scalar_keys(const std::function<float(float)>& motion) {
  return cubic_keys([&](float seconds) { return Vec3{motion(seconds), 0, 0}; }, 1);
}

Keys vec3_keys(const std::function<Vec3(float)>& motion) { return cubic_keys(motion, 3); }

}  // namespace rigscale
