#include "rigs/import/gltf/meshopt.h"

#include <fmt/core.h>
#include <meshoptimizer.h>

namespace rigscale::gltf {
namespace {

// The library asserts these rules rather than checking them.
bool layout_is_valid(std::string_view mode, std::string_view filter, std::uint64_t count,
                     std::uint64_t stride) {
  if (mode == "TRIANGLES" || mode == "INDICES") {
    return (stride == 2 || stride == 4) && filter == "NONE" &&
           (mode == "INDICES" || count % 3 == 0);
  }
  if (mode != "ATTRIBUTES" || stride == 0 || stride > 256 || stride % 4 != 0) return false;
  if (filter == "OCTAHEDRAL") return stride == 4 || stride == 8;
  if (filter == "QUATERNION") return stride == 8;
  return filter == "NONE" || filter == "EXPONENTIAL";
}

}  // namespace

Field meshopt_extension(const Field& view) {
  const Field extension = view["extensions"]["EXT_meshopt_compression"];
  return extension ? extension : view["extensions"]["KHR_meshopt_compression"];
}

bool is_newer_meshopt(std::string_view packed) {
  constexpr bool kReadsVersionOne = MESHOPTIMIZER_VERSION >= 230;
  return !kReadsVersionOne && packed.starts_with('\xa1');
}

std::string decode_meshopt(const Field& extension, std::string_view packed, MemoryBudget& memory) {
  // No stream packs better: attributes need two bits for every sixteen bytes.
  constexpr double kBestRatio = 1024;
  const std::string_view mode = extension["mode"].text();
  const std::string_view filter = extension["filter"].text_or("NONE");
  const std::uint64_t count = extension["count"].whole();
  const std::uint64_t stride = extension["byteStride"].whole();
  if (!layout_is_valid(mode, filter, count, stride)) {
    extension.reject(
        fmt::format("has mode {:.20}, filter {:.20}, count {} and byteStride {}, "
                    "which do not go together.",
                    mode, filter, count, stride));
  }
  if (is_newer_meshopt(packed)) {
    throw BadFile(fmt::format("{} uses version 1 of meshopt's vertex compression, which the "
                              "installed meshoptimizer cannot decode.",
                              extension.place()),
                  "Compress it with EXT_meshopt_compression (gltfpack -cc), or not at all.");
  }
  if (static_cast<double>(count * stride) > packed.size() * kBestRatio) {
    extension.reject(
        fmt::format("has a count of {}, more than its {} bytes can hold.", count, packed.size()));
  }
  memory.charge(count * stride, "a compressed buffer view");

  std::string bytes(count * stride, '\0');
  const auto* source = reinterpret_cast<const unsigned char*>(packed.data());
  int status = 0;
  if (mode == "ATTRIBUTES") {
    status = meshopt_decodeVertexBuffer(bytes.data(), count, stride, source, packed.size());
  } else if (mode == "TRIANGLES") {
    status = meshopt_decodeIndexBuffer(bytes.data(), count, stride, source, packed.size());
  } else {
    status = meshopt_decodeIndexSequence(bytes.data(), count, stride, source, packed.size());
  }
  if (status != 0) extension.reject("holds meshopt data that cannot be decoded.");
  if (filter == "OCTAHEDRAL") meshopt_decodeFilterOct(bytes.data(), count, stride);
  if (filter == "QUATERNION") meshopt_decodeFilterQuat(bytes.data(), count, stride);
  if (filter == "EXPONENTIAL") meshopt_decodeFilterExp(bytes.data(), count, stride);
  return bytes;
}

}  // namespace rigscale::gltf
