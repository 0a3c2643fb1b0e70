#include "engine/draw/camera.h"

#include <numbers>

namespace rigscale::draw {

Camera camera_on(const Box& box, float turn_degrees, float aspect) {
  Camera camera;
  if (box.empty()) return camera;
  constexpr float kRadians = std::numbers::pi_v<float> / 180, kPitch = 15 * kRadians;
  constexpr float kMargin = 1.08f;
  const float turn = turn_degrees * kRadians;
  const Vec3 back{std::sin(turn) * std::cos(kPitch), std::sin(kPitch),
                  std::cos(turn) * std::cos(kPitch)};
  const Vec3 right = normalize(cross(Vec3{0, 1, 0}, back)), up = cross(back, right);
  const float slope = std::tan(camera.vertical_degrees * kRadians / 2) / kMargin;

  const Vec3 half = box.half();
  float distance = 0;
  for (int corner = 0; corner < 8; ++corner) {
    const Vec3 point{(corner & 1) != 0 ? half.x : -half.x, (corner & 2) != 0 ? half.y : -half.y,
                     (corner & 4) != 0 ? half.z : -half.z};
    const float reach = std::max(std::abs(dot(point, up)), std::abs(dot(point, right)) / aspect);
    distance = std::max(distance, dot(point, back) + reach / slope);
  }
  // A box with no size is seen from a step away, and a needle from beyond its tip.
  distance = distance > 0 ? std::max(distance, 1.1f * length(half)) : 1;
  camera.target = box.center();
  camera.eye = camera.target + back * distance;
  camera.near = distance / 1000;
  return camera;
}

}  // namespace rigscale::draw
