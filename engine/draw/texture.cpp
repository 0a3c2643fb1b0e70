#include "engine/draw/texture.h"

#include <algorithm>

namespace rigscale::draw {

Image halve(const Image& image) {
  Image half{std::max(image.width / 2, 1U), std::max(image.height / 2, 1U), {}};
  half.texels.reserve(std::size_t{half.width} * half.height);
  for (std::uint32_t y = 0; y < half.height; ++y) {
    const std::uint32_t* top = &image.texels[std::size_t{2} * y * image.width];
    const std::uint32_t* bottom = image.height > 1 ? top + image.width : top;
    for (std::uint32_t x = 0; x < half.width; ++x) {
      const std::uint32_t left = 2 * x, right = std::min(left + 1, image.width - 1);
      // Two channels at a time, each with room to carry.
      const auto mean = [&](int shift) {
        constexpr std::uint32_t kMask = 0x00ff00ff, kRounding = 0x00020002;
        const std::uint32_t sum = (top[left] >> shift & kMask) + (top[right] >> shift & kMask) +
                                  (bottom[left] >> shift & kMask) +
                                  (bottom[right] >> shift & kMask) + kRounding;
        return (sum >> 2 & kMask) << shift;
      };
      half.texels.push_back(mean(0) | mean(8));
    }
  }
  return half;
}

}  // namespace rigscale::draw
