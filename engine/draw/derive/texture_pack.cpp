#include "engine/draw/derive/texture_pack.h"

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace rigscale::draw {

std::vector<std::uint32_t> pack_texture(std::vector<Image> images, Wraps wraps) {
  std::size_t size = 4 + 4 * images.size();
  for (const Image& image : images) {
    if (image.texels.empty() || image.texels.size() != std::size_t{image.width} * image.height) {
      throw std::runtime_error("it holds an image without texels");
    }
    for (std::uint32_t level = 0; std::max(image.width, image.height) >> level > 0; ++level) {
      size +=
          1 + std::size_t{std::max(image.width >> level, 1U)} * std::max(image.height >> level, 1U);
    }
  }
  if (images.empty()) throw std::runtime_error("it holds no image");

  std::vector<std::uint32_t> words;
  words.reserve(size);
  words.resize(4 + 4 * images.size());
  words[0] = images.size();
  words[1] = static_cast<std::uint32_t>(wraps[0]);
  words[2] = static_cast<std::uint32_t>(wraps[1]);
  for (std::size_t index = 0; index < images.size(); ++index) {
    Image image = std::move(images[index]);
    const std::uint32_t levels = std::bit_width(std::max(image.width, image.height));
    const auto list = static_cast<std::uint32_t>(words.size());
    std::ranges::copy(std::initializer_list<std::uint32_t>{image.width, image.height, levels, list},
                      &words[4 + 4 * index]);
    words.resize(list + levels);
    for (std::uint32_t level = 0; level < levels; ++level) {
      if (level > 0) image = halve(image);
      words[list + level] = words.size();
      words.insert(words.end(), image.texels.begin(), image.texels.end());
    }
  }
  return words;
}

}  // namespace rigscale::draw
