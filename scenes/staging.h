// Where things are in a set that came from a file: its bounds, its camera and its spot.
#pragma once

#include "scenes/set.h"

namespace rigscale::scenes {

Vec3 point_at(const draw::Points& points, std::uint32_t index);
// Points that are not finite are left out.
draw::Box bounds_of(const draw::Points& points);
// Of its visible meshes as they are now, in world space. Nothing is read from disk.
draw::Box bounds_of(const Set& set);

std::uint64_t triangles_in(const draw::Geometry& geometry);

// For a camera that looks along its own -z. Any roll is lost.
draw::Camera camera_at(const Affine& world, float vertical_degrees, float near);

// In view of the set's camera if it has one, and otherwise in front of the set.
Spot find_spot(const Set& set);

}  // namespace rigscale::scenes
