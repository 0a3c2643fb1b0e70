// Where a scene is seen from.
#pragma once

#include "engine/draw/box.h"

namespace rigscale::draw {

// A perspective camera with no far plane.
struct Camera {
  Vec3 eye{0, 0, 5}, target{0, 0, 0};
  float vertical_degrees = 40;
  float near = 0.1f;
  Vec3 backdrop{0.09f, 0.1f, 0.12f};  // linear
  float haze_distance = 0;            // where things are half lost in the backdrop; 0 for never
  Vec3 up{0, 1, 0};                   // towards the top of the picture; of length 1
};

// Frames the box from the front (+z) and a little above, turned about it by `turn_degrees`. The
// whole box is in a picture of this aspect, width over height.
Camera camera_on(const Box& box, float turn_degrees, float aspect);

}  // namespace rigscale::draw
