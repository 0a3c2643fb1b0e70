// A set: a scene that plays by itself, with its own camera and a place for characters to stand.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/draw/camera.h"
#include "engine/draw/scene.h"

namespace rigscale::scenes {

// Where characters stand: on the ground at `foot`, facing +z, scaled to `height`.
struct Spot {
  Vec3 foot{0, 0, 0};
  float height = 1.8f;
};

struct SetFacts {
  std::string workload;      // a hash of the content, in hex; the same on every machine
  std::string source;        // "preset", "glTF", "USD" and so on
  std::uint32_t frames = 1;  // after which its own motion repeats
  Spot spot;
  std::vector<std::string> warnings;
  std::vector<std::filesystem::path> files;  // all that it reads, textures included
};

// As it stands, a set of meshes in memory that never move. Others override what they need.
class Set : public draw::Scene {
 public:
  SetFacts facts;

  // Goes to a frame, at 24 a second. What it then shows depends on the frame's number alone. It may
  // run while the frame before is being drawn, but not while the renderer pulls from the scene.
  virtual void advance(std::uint64_t /*frame*/) {}
  // The set's own camera, which keeps `facts.spot` in view. Without one, all is framed from
  // outside.
  virtual std::optional<draw::Camera> camera(std::uint64_t /*frame*/) const { return {}; }

  draw::MeshId add(draw::Mesh mesh, draw::Geometry geometry) {
    meshes_.push_back(std::move(mesh));
    geometries_.push_back(std::move(geometry));
    return size() - 1;
  }
  // These note the change for the renderer.
  draw::Mesh& edit_mesh(draw::MeshId id, std::uint8_t dirty) {
    changes_.push_back({id, dirty});
    return meshes_[id];
  }
  draw::Geometry& edit_geometry(draw::MeshId id, std::uint8_t dirty) {
    changes_.push_back({id, dirty});
    return geometries_[id];
  }

  draw::MeshId size() const override { return static_cast<draw::MeshId>(meshes_.size()); }
  const draw::Mesh& mesh(draw::MeshId id) const override { return meshes_[id]; }
  draw::Geometry geometry(draw::MeshId id) const override { return geometries_[id]; }
  std::vector<draw::Change> take_changes() override { return std::exchange(changes_, {}); }

 private:
  std::vector<draw::Mesh> meshes_;
  std::vector<draw::Geometry> geometries_;
  std::vector<draw::Change> changes_;
};

}  // namespace rigscale::scenes
