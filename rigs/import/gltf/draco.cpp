#include "rigs/import/gltf/draco.h"

#include <draco/compression/decode.h>
#include <fmt/core.h>

#include <cmath>
#include <optional>

#include "rigs/import/gltf/accessors.h"

namespace rigscale::gltf {
namespace {

std::optional<Component> component_of(draco::DataType type) {
  switch (type) {
    case draco::DT_INT8:
      return Component::int8;
    case draco::DT_UINT8:
      return Component::uint8;
    case draco::DT_INT16:
      return Component::int16;
    case draco::DT_UINT16:
      return Component::uint16;
    case draco::DT_INT32:
      return Component::int32;
    case draco::DT_UINT32:
      return Component::uint32;
    case draco::DT_FLOAT32:
      return Component::float32;
    default:
      return std::nullopt;
  }
}

}  // namespace

DracoPrimitive::DracoPrimitive(Field extension, std::string_view packed, MemoryBudget& memory)
    : extension_(std::move(extension)), memory_(memory) {
  draco::DecoderBuffer buffer;
  buffer.Init(packed.data(), packed.size());
  std::string cause;
  try {
    auto result = draco::Decoder().DecodePointCloudFromBuffer(&buffer);
    cause = result.status().error_msg_string();
    if (result.ok()) decoded_ = std::move(result).value();
  } catch (const std::exception&) {
    cause = "its sizes are impossible";
  }
  if (cause.ends_with('.')) cause.pop_back();
  if (!decoded_) extension_.reject(fmt::format("holds Draco data that is not valid: {}.", cause));
}

bool DracoPrimitive::has(std::string_view attribute) const {
  return static_cast<bool>(extension_["attributes"][attribute]);
}

std::vector<float> DracoPrimitive::floats(std::string_view attribute, std::uint32_t width,
                                          bool normalized) const {
  const Field id = extension_["attributes"][attribute];
  const draco::PointAttribute* source = decoded_->GetAttributeByUniqueId(id.whole());
  if (source == nullptr) id.reject(fmt::format("is {}, which the Draco data lacks.", id.whole()));
  const auto component = component_of(source->data_type());
  if (!component || source->num_components() != width) {
    id.reject(fmt::format("names Draco data that is not {} numbers for each vertex.", width));
  }
  const std::size_t count = decoded_->num_points();
  memory_.charge(count * width * sizeof(float), "a Draco mesh");
  std::vector<float> values(count * width);
  for (std::uint32_t point = 0; point < count; ++point) {
    const auto entry = source->mapped_index(draco::PointIndex(point));
    if (entry.value() >= source->size()) id.reject("names Draco data with too few values.");
    const auto* bytes = reinterpret_cast<const char*>(source->GetAddress(entry));
    for (std::uint32_t i = 0; i < width; ++i) {
      const double value = read_component(bytes, i, *component, normalized);
      if (!std::isfinite(value)) id.reject("names Draco data that holds NaN or infinity.");
      values[std::size_t{point} * width + i] = static_cast<float>(value);
    }
  }
  return values;
}

std::vector<std::uint32_t> DracoPrimitive::triangles() const {
  std::vector<std::uint32_t> corners;
  const auto* mesh = dynamic_cast<const draco::Mesh*>(decoded_.get());
  for (std::uint32_t face = 0; mesh != nullptr && face < mesh->num_faces(); ++face) {
    for (const auto& corner : mesh->face(draco::FaceIndex(face))) corners.push_back(corner.value());
  }
  return corners;
}

}  // namespace rigscale::gltf
