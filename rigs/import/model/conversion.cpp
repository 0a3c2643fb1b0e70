#include "rigs/import/model/conversion.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <type_traits>

namespace rigscale::model {
namespace {

// Each `fields` serves both directions.

void fields(auto& pass, Node& node) {
  pass(node.name, node.parent, node.rest, node.matrix, node.mesh, node.skin, node.weights,
       node.instances);
}
void fields(auto& pass, BlendTarget& target) { pass(target.vertices, target.deltas); }
void fields(auto& pass, Primitive& primitive) {
  pass(primitive.positions, primitive.triangles, primitive.skin.influences, primitive.skin.joints,
       primitive.skin.weights, primitive.dual_shares, primitive.targets);
}
void fields(auto& pass, Mesh& mesh) { pass(mesh.primitives, mesh.target_names, mesh.stops); }
void fields(auto& pass, Skin& skin) { pass(skin.joints, skin.inverse_binds); }
void fields(auto& pass, Track& track) {
  auto channel = static_cast<std::uint32_t>(track.channel);
  pass(track.node, channel, track.times, track.values, track.width, track.first_weight);
  track.channel = static_cast<Channel>(channel);
  track.interpolation = Interpolation::linear;
}
void fields(auto& pass, Animation& animation) { pass(animation.name, animation.tracks); }
void fields(auto& pass, Omissions::Kind& kind) { pass(kind.what, kind.names); }
void fields(auto& pass, Conversion& conversion) {
  Model& model = conversion.model;
  pass(model.nodes, model.meshes, model.skins, model.animations, conversion.omissions.kinds,
       conversion.files);
}

template <class T>
concept Floats = std::is_same_v<T, float> || std::is_same_v<T, Trs> || std::is_same_v<T, Affine>;
template <class T>
concept Plain = Floats<T> || std::is_integral_v<T>;
template <class T>
concept List = requires(T list) {
  list.resize(0);
};
template <class T>
concept SharedList = requires {
  typename T::element_type;
};

struct Writer {
  void operator()(auto&... items) { (put(items), ...); }

  template <class T>
  void put(T& item) {
    if constexpr (Plain<std::remove_const_t<T>>) {
      bytes.append(reinterpret_cast<const char*>(&item), sizeof item);
    } else if constexpr (List<std::remove_const_t<T>>) {
      put_count(item.size());
      for (auto& part : item) put(part);
    } else if constexpr (SharedList<T>) {
      item ? put(*item) : put_count(0);
    } else if constexpr (std::is_same_v<T, std::optional<Affine>>) {
      put_count(item ? 1 : 0);
      if (item) put(*item);
    } else {
      fields(*this, item);
    }
  }

  void put_count(std::uint32_t count) { put(count); }

  std::string bytes;
};

struct Reader {
  void operator()(auto&... items) { (get(items), ...); }

  template <class T>
  void get(T& item) {
    if constexpr (Plain<T>) {
      if (bytes.size() < sizeof item) throw BadFile("the converted rig is cut short.");
      std::memcpy(&item, bytes.data(), sizeof item);
      if constexpr (Floats<T>) require_finite(sizeof item);
      bytes.remove_prefix(sizeof item);
    } else if constexpr (List<T>) {
      const std::uint32_t count = get_count();
      using Part = typename T::value_type;
      if constexpr (Plain<Part>) item.reserve(std::min<std::size_t>(count, bytes.size()));
      for (std::uint32_t i = 0; i < count; ++i) {
        item.push_back({});
        get(item.back());
      }
    } else if constexpr (SharedList<T>) {
      std::remove_const_t<typename T::element_type> list;
      get(list);
      if (!list.empty()) item = share(std::move(list));
    } else if constexpr (std::is_same_v<T, std::optional<Affine>>) {
      if (get_count() != 0) get(item.emplace());
    } else {
      fields(*this, item);
    }
  }

  std::uint32_t get_count() {
    std::uint32_t count = 0;
    get(count);
    return count;
  }

  void require_finite(std::size_t size) const {
    for (std::size_t at = 0; at < size; at += sizeof(float)) {
      float number = 0;
      std::memcpy(&number, &bytes[at], sizeof number);
      if (!std::isfinite(number)) throw BadFile("the rig holds a number that is not finite.");
    }
  }

  std::string_view bytes;
};

void require(bool holds, std::string_view owner, std::string_view fault) {
  if (!holds) throw BadFile(fmt::format("'{:.200}' {}.", owner, fault));
}

std::size_t size_of(const auto& array) { return array ? array->size() : 0; }

bool all_below(const std::vector<std::uint32_t>& indices, std::size_t limit) {
  return std::ranges::all_of(indices, [&](std::uint32_t index) { return index < limit; });
}

bool rises(const auto& values) {
  return std::ranges::adjacent_find(values, std::greater_equal()) == values.end();
}

void check_primitive(const Primitive& primitive, std::size_t targets, std::string_view name) {
  const std::size_t count = size_of(primitive.positions) / 3;
  require(count > 0 && size_of(primitive.positions) == 3 * count, name, "lacks its points");
  require(size_of(primitive.triangles) % 3 == 0 &&
              (!primitive.triangles || all_below(*primitive.triangles, count)),
          name, "has a face with a point that the mesh lacks");
  const SkinWeights& skin = primitive.skin;
  require(size_of(skin.joints) == count * skin.influences &&
              size_of(skin.weights) == size_of(skin.joints) &&
              (!primitive.dual_shares || primitive.dual_shares->size() == count),
          name, "has skin weights for a different number of points");
  require(primitive.targets.size() == targets, name, "lacks some of its blend shapes");
  for (const BlendTarget& target : primitive.targets) {
    require(target.deltas.size() == 3 * target.vertices.size() && rises(target.vertices) &&
                all_below(target.vertices, count),
            name, "has a blend shape that does not fit its points");
  }
}

void check_mesh(const Mesh& mesh, std::string_view name) {
  require(mesh.stops.size() == mesh.target_names.size(), name, "lacks some of its blend shapes");
  std::size_t targets = 0;
  for (const std::vector<float>& stops : mesh.stops) {
    require(!stops.empty() && rises(stops) && std::ranges::count(stops, 0.0f) == 0, name,
            "has two in-between shapes at the same weight");
    targets += stops.size();
  }
  for (const Primitive& primitive : mesh.primitives) check_primitive(primitive, targets, name);
}

void check_track(const Model& model, const Track& track, std::string_view animation) {
  require(track.node < model.nodes.size() && track.channel <= Channel::weights, animation,
          "moves something that the file lacks");
  const Node& node = model.nodes[track.node];
  const bool fits =
      track.channel == Channel::weights
          ? track.width > 0 && node.mesh != kNone
          : track.width == (track.channel == Channel::rotation ? 4 : 3) && track.first_weight == 0;
  require(fits && track.times && size_of(track.values) == track.times->size() * track.width &&
              std::ranges::is_sorted(*track.times),
          node.name, "has keys that are incomplete or out of order");
}

void check(const Model& model) {
  std::vector<bool> checked(model.meshes.size());
  const auto is_index = [](std::uint32_t index, const auto& list) {
    return index == kNone || index < list.size();
  };
  for (const Node& node : model.nodes) {
    require(is_index(node.parent, model.nodes) && is_index(node.mesh, model.meshes) &&
                is_index(node.skin, model.skins),
            node.name, "refers to something that the file lacks");
    if (node.mesh == kNone || checked[node.mesh]) continue;
    check_mesh(model.meshes[node.mesh], node.name);
    checked[node.mesh] = true;
  }
  require(std::ranges::count(checked, false) == 0, "a mesh", "belongs to no node");
  for (const Skin& skin : model.skins) {
    require(!skin.joints.empty() && skin.joints.size() == skin.inverse_binds.size() &&
                all_below(skin.joints, model.nodes.size()),
            "a skin", "lacks some of its joints");
  }
  for (const Animation& animation : model.animations) {
    for (const Track& track : animation.tracks) check_track(model, track, animation.name);
  }
}

}  // namespace

std::string write_conversion(Conversion conversion) {
  Writer writer;
  writer(conversion);
  return std::move(writer.bytes);
}

Conversion read_conversion(std::string_view bytes) {
  Conversion conversion;
  Reader{bytes}(conversion);
  check(conversion.model);
  return conversion;
}

void Omissions::add(std::string_view what, std::string_view name) {
  auto kind = std::ranges::find(kinds, what, &Kind::what);
  if (kind == kinds.end()) kind = kinds.insert(kind, {std::string(what)});
  std::vector<std::string>& names = kind->names;
  if (names.empty() || names.back() != name) names.emplace_back(name);
}

std::vector<std::string> Omissions::warnings() const {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> warnings;
  for (const auto& [what, names] : kinds) {
    const std::size_t named = std::min(names.size(), kMostNamed);
    warnings.push_back(
        fmt::format("{}: '{:.200}'{}.", what, fmt::join(std::span(names).first(named), "', '"),
                    named < names.size() ? fmt::format(" and {} more", names.size() - named) : ""));
  }
  return warnings;
}

}  // namespace rigscale::model
