// Textures as a scene offers them: read from disk only when seen, and no larger than needed.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace rigscale::draw {

// Rows from the top, or for a Ptex face from v = 0. A texel is sRGB, with red in its low byte and
// its high byte unused.
struct Image {
  std::uint32_t width = 0, height = 0;
  std::vector<std::uint32_t> texels;
};

enum class Mapping : std::uint8_t {
  uv,              // one image, found through the mesh's `uv`
  ptex_quads,      // an image for each quad, and one for each corner of any other polygon
  ptex_triangles,  // an image for each triangle: see TextureSource::read
};

// What lies beyond an image's edges, along u and along v. fragment.glsl has the same numbers.
enum class Wrap : std::uint8_t { repeat, clamp, mirror };
using Wraps = std::array<Wrap, 2>;

// Any thread may call these. `measure` and `read` throw std::exception for a missing or damaged
// file, with a message that names it; the mesh is then drawn in its plain colour.
class TextureSource {
 public:
  virtual ~TextureSource() = default;

  virtual std::string name() const = 0;
  virtual Mapping mapping() const = 0;
  virtual Wraps wraps() const = 0;  // unused for Ptex
  // The texels of all its images at full size, from the file's header.
  virtual std::uint64_t measure() const = 0;
  // Its images, with each side halved `halvings` times but at least 1. A Ptex triangle's is laid
  // out plainly: the texel at (u, v) is the colour at corner0 + u * edge01 + v * edge02, and those
  // beyond the diagonal repeat their nearest neighbour inside it.
  virtual std::vector<Image> read(int halvings) const = 0;
};

// Half the size each way, by averaging.
Image halve(const Image& image);

}  // namespace rigscale::draw
