// Adds cloth and hair to a graph. Each add_ function returns the new node's `points`.
//
// Cloth and hair guides are simulated around `goal`: the same points, without normals, as the rig
// alone would pose them. They are stateful. A step forward in time of up to a quarter of a second
// advances them; evaluating again at the same time redoes the last step, so a drag does not drift;
// any other change of time, and Instance::reset, lets them settle afresh from the goal.
// Units are metres and seconds, with y up.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/nodes/deform/deformers.h"

namespace rigscale {

// Lies along the x axis of its matrix, from the origin to `length`. The radius may taper.
struct Capsule {
  float length, start_radius, end_radius;
};

// What simulated points stay out of.
struct Colliders {
  Ref matrices;                   // world matrices, such as a matrix list of joints
  std::vector<Capsule> capsules;  // one for each of those
};

struct Cloth {
  Surface rest;
  // How far each vertex may stray from its goal. 0 pins it.
  FloatArray slack;
  float stretch_compliance = 1e-6f;  // the inverse of stiffness, for particles of unit mass
  float bend_compliance = 1e-3f;
  float damping = 3;  // the rate per second at which motion relative to the goal dies away
  float gravity = 9.81f;
  std::uint32_t substeps = 8;  // per frame, 1 to 100
};

// XPBD cloth. It costs 0.1 to 0.5 us per vertex and frame, so simulate a few thousand vertices and
// wrap the garment to them.
Ref add_cloth(Graph& graph, std::string name, Ref goal, const Cloth& cloth,
              const Colliders& colliders);

// Curves come in bundles of 16, one to a lane, so their number is always a multiple of 16. This is
// the vertex that holds a curve's `point`, counted from the root, if every curve has `points`.
constexpr std::uint32_t curve_vertex(std::uint32_t curve, std::uint32_t point,
                                     std::uint32_t points) {
  return (curve / kBlockVertices * points + point) * kBlockVertices + curve % kBlockVertices;
}
// curve_vertex() for every point of one curve after another: an output's Topology::strand_order.
std::vector<std::uint32_t> curve_order(std::uint32_t curves, std::uint32_t points);

inline constexpr std::uint32_t kMostGuidePoints = 32;

struct HairGuides {
  std::uint32_t points = 8;  // of each guide, 2 to kMostGuidePoints
  // The pull back to the goal, per second squared: some thousands for fur, 100 for long hair.
  float root_stiffness = 1500;
  float tip_stiffness = 150;
  float damping = 6;  // as for cloth
  float gravity = 9.81f;
  std::uint32_t substeps = 4;
};

// Simulated guide curves. `goal` is in curve_vertex() order: a mesh of the groomed guides, skinned
// or wrapped to the body. Roots follow it exactly, and segments keep its lengths.
Ref add_hair_guides(Graph& graph, std::string name, Ref goal, const HairGuides& guides,
                    const Colliders& colliders);

struct HairStrands {
  FloatArray rest_guides;  // the positions of the guides' mesh
  std::uint32_t guide_points = 8;
  std::uint32_t points = 8;  // of each strand, 2 or more
  IndexArray guides;         // three for each strand, whose roots must not lie in a line
  FloatArray weights;        // three for each strand, summing to one
  // For every point of one strand after another: its offset at rest from the blend of its guides,
  // which is where curl, frizz and clumping go. Offsets turn with the triangle of the guides'
  // roots.
  std::span<const Vec3> offsets;
  bool tangents = false;  // also give each point's unit direction, in the place of a normal
};

// Hair or fur, in curve_vertex() order: a Catmull-Rom curve through the blend of three `guides`,
// plus the offsets. It touches 24 bytes per point, or 36 with tangents.
Ref add_hair_strands(Graph& graph, std::string name, Ref guides, const HairStrands& strands);

}  // namespace rigscale
