// Draws a render index into a picture of its own. Only the thread that made it may use it.
#pragma once

#include <memory>
#include <optional>

#include "engine/draw/gl/context.h"
#include "engine/draw/index/render_index.h"

namespace rigscale::draw {

// Each time is on the wall clock, up to the driver's finishing that stage.
struct FrameFigures {
  double upload_ms = 0, cull_ms = 0, draw_ms = 0;
  std::uint64_t calls = 0, dispatches = 0;
  std::uint64_t bytes_uploaded = 0, geometry_bytes = 0;
  // Only from a frame that counts. These are the driver's own figures.
  std::uint64_t triangles = 0, lines = 0, points = 0, instances = 0;
};

struct Picked {
  MeshId mesh;
  std::optional<std::uint32_t> instance;  // if the mesh is instanced
};

class Renderer {
 public:
  // Throws NoOpenGl, or std::runtime_error if the driver cannot make a picture of that size.
  explicit Renderer(const Options& options);
  ~Renderer();

  const Driver& driver() const;

  // Both take the work of the index's last sync. A renderer serves one index for its whole life.
  void commit(RenderIndex& index);
  FrameFigures draw(RenderIndex& index, bool count = false);

  // Of the last frame.
  Image picture() const;
  std::optional<Picked> pick(const RenderIndex& index, int x, int y);
  // Draws it again over the picture, without size culling or levels of detail.
  Image full_picture(const RenderIndex& index);
  // The first vertices of a mesh that is not baked, as they lie in the driver's buffer.
  std::vector<Vec3> positions(const RenderIndex& index, MeshId mesh, std::uint32_t count) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rigscale::draw
