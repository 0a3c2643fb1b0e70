// The buffers behind a Store, and the GL state that draws a batch from them.
#pragma once

#include <map>
#include <vector>

#include "engine/draw/gl/programs.h"
#include "engine/draw/index/item.h"

namespace rigscale::draw {

// What a frame has asked of the driver.
struct Tally {
  std::uint64_t calls = 0, dispatches = 0, bytes_uploaded = 0, geometry_bytes = 0;
};

// A buffer that shaders also see as a texture. Its name never changes, so what is bound stays so.
class TexelBuffer {
 public:
  explicit TexelBuffer(GLenum format = GL_RGBA32UI);

  // Both throw std::runtime_error if the driver has no room.
  void reset(std::uint64_t size);
  void grow(std::uint64_t size);

  GLuint buffer() const { return buffer_; }
  GLuint texture() const { return texture_; }
  std::uint64_t size() const { return size_; }
  void bind_for_writing(GLuint unit) const;

 private:
  GLenum format_;
  GLuint buffer_ = 0, texture_ = 0;
  std::uint64_t size_ = 0;
};

class Device {
 public:
  explicit Device(const Options& options);

  Programs programs;
  Tally tally;

  // Makes the buffers, uploads and refines.
  void commit(const Work& work, std::uint64_t resident_extent);
  void upload(GLuint buffer, std::uint64_t offset, std::span<const std::byte> bytes);

  GLuint buffer(BufferId id) const;
  const TexelBuffer& resident() const { return resident_; }

  GLuint make_vertex_array(Features features, BufferId id) const;
  // One for all that lies in a heap with this layout.
  GLuint shared_vertex_array(Features features, BufferId id);

  // Sets the program and the state for a batch, and returns the primitive to draw it with.
  GLenum begin_batch(Features features, bool pick = false);
  static void end_batch(std::size_t draws);

  // Between these, the primitives that each batch makes are counted by the driver.
  struct Primitives {
    std::uint64_t triangles = 0, lines = 0, points = 0;
  };
  void start_counting() { counting_ = true; }
  Primitives stop_counting();

 private:
  void refine(std::span<const Refinement> refinements);

  Style style_;
  TexelBuffer resident_, streamed_;
  std::vector<GLuint> own_;
  std::map<std::pair<Features, BufferId>, GLuint> vertex_arrays_;
  bool counting_ = false;
  std::vector<std::pair<GLuint, Features>> queries_;
};

// Throws std::runtime_error if any call has failed.
void check_gl();

}  // namespace rigscale::draw
