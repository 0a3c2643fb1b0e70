#include "scenes/textures/texture_file.h"

#include <fmt/core.h>

#include <numeric>

#include "rigs/import/limits.h"
#include "scenes/textures/images.h"
#include "scenes/textures/ptex.h"

namespace rigscale::scenes {
namespace {

std::vector<std::uint32_t> faces_or_all(const draw::Array<std::uint32_t>& faces, const Ptex& ptex) {
  if (faces) return *faces;
  std::vector<std::uint32_t> all(ptex.faces());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

}  // namespace

template <class Use>
auto TextureFile::with_content(const Use& use) const {
  try {
    return use(content());
  } catch (const BadFile& error) {
    throw std::invalid_argument(fmt::format("{}: {}", name_, problem_of(error)));
  }
}

draw::Mapping TextureFile::mapping() const {
  try {
    const Bytes bytes = content();
    return is_ptex(bytes) ? ptex_mapping(bytes) : draw::Mapping::uv;
  } catch (const BadFile&) {
    // measure() reports the fault, which a complaint about missing uv would hide.
    return name_.ends_with(".ptx") ? draw::Mapping::ptex_quads : draw::Mapping::uv;
  }
}

std::uint64_t TextureFile::measure() const {
  return with_content([&](const Bytes& bytes) {
    if (!is_ptex(bytes)) return measure_image(bytes);
    const Ptex ptex(bytes);
    std::uint64_t texels = 0;
    for (const std::uint32_t face : faces_or_all(faces_, ptex)) texels += ptex.texels(face);
    return texels;
  });
}

std::vector<draw::Image> TextureFile::read(int halvings) const {
  return with_content([&](const Bytes& bytes) {
    if (is_ptex(bytes)) {
      const Ptex ptex(bytes);
      return ptex.read(faces_or_all(faces_, ptex), halvings);
    }
    std::vector<draw::Image> images;
    images.push_back(halved(read_image(bytes), halvings));
    return images;
  });
}

}  // namespace rigscale::scenes
