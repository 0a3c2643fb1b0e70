#include "cli/play/png.h"

#include <png.h>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <stdexcept>

namespace rigscale::cli {

std::string to_png(const draw::Image& image) {
  std::vector<png_byte> rgb;
  rgb.reserve(3 * image.texels.size());
  for (const std::uint32_t texel : image.texels) {
    for (const int shift : {0, 8, 16}) rgb.push_back(texel >> shift & 0xff);
  }
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = image.width,
                .height = image.height,
                .format = PNG_FORMAT_RGB};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&png, bytes.data(), &size, 0, rgb.data(), 0, nullptr) == 0) {
    throw std::runtime_error(std::string("libpng cannot write the picture: ") + png.message);
  }
  bytes.resize(size);
  return bytes;
}

std::string to_base64(std::string_view bytes) {
  using namespace boost::archive::iterators;
  using Digits = base64_from_binary<transform_width<std::string_view::iterator, 6, 8>>;
  std::string text{Digits(bytes.begin()), Digits(bytes.end())};
  text.append((3 - bytes.size() % 3) % 3, '=');
  return text;
}

}  // namespace rigscale::cli
