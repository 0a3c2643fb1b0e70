// All that follows from a topology alone, and so is shared by every mesh that has it.
#pragma once

#include <string>
#include <vector>

#include "engine/draw/derive/features.h"
#include "engine/draw/options.h"
#include "engine/draw/scene.h"

namespace rigscale::draw {

// Each drawn vertex as a weighted sum of the mesh's points.
struct Stencils {
  struct Term {
    std::uint32_t point;
    float weight;
  };
  std::vector<std::uint32_t> starts;  // one more than there are stencils
  std::vector<Term> terms;

  std::uint32_t size() const { return starts.empty() ? 0 : starts.size() - 1; }
};

// The triangles round each vertex, as their other two corners.
struct Rings {
  struct Edge {
    std::uint32_t next, previous;
  };
  std::vector<std::uint32_t> starts;
  std::vector<Edge> edges;
};

// A polygon or a curve of the topology.
struct Face {
  std::uint32_t number, first_corner, corners;
  std::uint32_t first_ptex;  // a polygon that is no quad has a Ptex face for each corner
};

// The square of a Ptex face that one refined quad or one patch covers.
struct Site {
  std::uint32_t face;  // among those that sound_faces visits
  std::uint32_t part;  // the corner that it belongs to, if the polygon is no quad
  float u, v, size;
};

struct ShapeRecipe {
  Subdiv subdiv = Subdiv::off;
  int subdiv_level = 0;
  bool quads = false;  // other polygons are split flat into quads, as Ptex needs
};

struct Shape {
  Topology topology;
  std::uint32_t points = 0, faces = 0, corners = 0, ptex_faces = 0;  // of that topology

  Features kind = 0;
  Array<std::uint32_t> indices;
  std::uint32_t vertices = 0;

  // Only if it is refined. A quad is two triangles, 0 1 2 and 0 2 3.
  Stencils stencils;
  std::vector<Site> sites;
  std::vector<std::uint32_t> patch_bits;
  int subdiv_level = 0;  // 0 unless it is a Catmull-Clark surface

  Rings rings;  // empty until add_rings
  std::string problem;

  bool refined() const { return !sites.empty(); }
  std::uint32_t point_of(std::uint32_t corner) const {
    return topology.indices ? (*topology.indices)[corner] : corner;
  }
};

// Takes any topology, and leaves out the faces that are broken.
Shape make_shape(const Topology& topology, std::uint32_t points, const ShapeRecipe& recipe);

void add_rings(Shape& shape);

// Visits the faces that have enough corners, all of them points of the mesh.
template <class Visit>
void sound_faces(const Shape& shape, const Visit& visit) {
  const bool polygons = shape.topology.primitive == Primitive::polygons;
  Face face{};
  for (; face.number < shape.faces; ++face.number) {
    const std::uint32_t plain = polygons ? 3 : shape.corners;
    face.corners = shape.topology.counts ? (*shape.topology.counts)[face.number] : plain;
    if (face.corners > shape.corners - face.first_corner) return;
    bool sound = face.corners >= (polygons ? 3 : 2);
    for (std::uint32_t corner = 0; corner < face.corners; ++corner) {
      sound = sound && shape.point_of(face.first_corner + corner) < shape.points;
    }
    if (sound) visit(face);
    face.first_corner += face.corners;
    face.first_ptex += face.corners == 4 ? 1 : face.corners;
  }
}

// Joins the faults of one mesh into one sentence.
inline void add_problem(std::string& problems, const std::string& problem) {
  if (!problem.empty()) problems += (problems.empty() ? "" : "; ") + problem;
}

}  // namespace rigscale::draw
