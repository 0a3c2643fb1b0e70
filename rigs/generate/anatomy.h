// The presets' character at rest: its bones, and the joints that its skin is bound to.
// Metres, y up, facing +z, with the character's left at +x.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/math/math.h"

namespace rigscale {

// The bones are hips, spine_1 to spine_4, neck, head and jaw, and on each side (ending _l or _r)
// clavicle, upper_arm, forearm, hand, thigh, shin, foot, toe, and thumb, index, middle, ring and
// little, numbered _1 to _3 (as in index_2_l). The spine is straight. Elbows and knees are a little
// bent, towards the y axis of both their bones.
struct Bone {
  std::string name;
  std::string part;  // spine, face, arm_l, arm_r, hand_l, hand_r, leg_l or leg_r
  int parent;        // an earlier bone; -1 for the hips
  // Rigid, at the bone's head, with x along the bone. A finger curls by turning about -z.
  Affine rest;
  float length;
  float radius;  // of the flesh around it

  Vec3 head() const { return rest.origin(); }
  Vec3 tail() const { return transform_point(rest, Vec3{length, 0, 0}); }
};

struct Influence {
  enum class Kind : std::uint8_t {
    segment,  // on the bone's axis and turned like it; long bones have several, to spread twist
    muscle,   // under the skin of a bone
    face,     // under the skin of the head or jaw
  };

  std::string name;
  std::string part;
  Kind kind;
  int bone;
  float along;  // from the bone's head (0) to its tail (1)
  Affine bind;  // rigid, in world space
};

struct Anatomy {
  std::vector<Bone> bones;
  std::vector<Influence> influences;  // 200, in the order of their bones

  // The name must exist.
  int bone(std::string_view name) const;
  int influence(std::string_view name) const;
};

Anatomy make_anatomy();

}  // namespace rigscale
