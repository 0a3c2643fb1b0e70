// Reads the node hierarchy, the scene that is shown, and skins.
#include <fmt/core.h>

#include <algorithm>

#include "rigs/import/gltf/reader.h"

namespace rigscale::gltf {
namespace {

using asset::kNone;

Vec3 vec3_at(const float* v) { return {v[0], v[1], v[2]}; }

Quat unit_quat_at(const float* v) {
  const Quat quat{v[0], v[1], v[2], v[3]};
  return dot(quat, quat) == 0 ? asset::kIdentityTrs.rotation : normalize(quat);
}

// glTF's matrices are four columns of four.
Affine affine_at(const float* m) {
  return Affine::from_columns(vec3_at(m), vec3_at(m + 4), vec3_at(m + 8), vec3_at(m + 12));
}

void read_transform(const Field& field, asset::Node& node) {
  if (const Field move = field["translation"]) {
    node.rest.translation = vec3_at(move.numbers(3).data());
  }
  if (const Field turn = field["rotation"]) {
    node.rest.rotation = unit_quat_at(turn.numbers(4).data());
  }
  if (const Field scale = field["scale"]) node.rest.scale = vec3_at(scale.numbers(3).data());
  if (!field["matrix"]) return;
  const Affine matrix = affine_at(field["matrix"].numbers(16).data());
  // Some exporters write an identity matrix beside the values that they mean.
  if (matrix.m == Affine::identity().m) return;
  asset::set_local(node, matrix);
}

// EXT_mesh_gpu_instancing.
std::vector<Affine> read_instances(const Source& source, const Field& attributes) {
  std::optional<std::size_t> count;
  const auto read = [&](std::string_view name, const ElementType& type) -> FloatArray {
    if (!attributes[name]) return nullptr;
    FloatArray values = source.accessors.floats(attributes[name], type);
    const std::size_t items = values->size() / type.width;
    if (count.value_or(items) != items) attributes.reject("have accessors of different counts.");
    count = items;
    return values;
  };
  const FloatArray moves = read("TRANSLATION", kVec3);
  const FloatArray turns = read("ROTATION", kVec4);
  const FloatArray scales = read("SCALE", kVec3);
  source.memory.charge(count.value_or(0) * sizeof(Affine), "the instances");
  std::vector<Affine> instances(count.value_or(0));
  for (std::size_t i = 0; i < instances.size(); ++i) {
    asset::Trs trs = asset::kIdentityTrs;
    if (moves) trs.translation = vec3_at(&(*moves)[3 * i]);
    if (turns) trs.rotation = unit_quat_at(&(*turns)[4 * i]);
    if (scales) trs.scale = vec3_at(&(*scales)[3 * i]);
    instances[i] = compose(trs);
  }
  return instances;
}

void read_mesh_use(const Source& source, const Field& field, asset::Node& node) {
  const Field meshes = source.root["meshes"];
  const std::uint32_t mesh = field["mesh"].index_into(meshes);
  if (field["skin"]) node.skin = field["skin"].index_into(source.root["skins"]);
  const Field weights = field["weights"] ? field["weights"] : meshes.at(mesh)["weights"];
  source.memory.charge(weights.size() * sizeof(float), "the morph weights");
  node.weights = weights.numbers();
  if (const Field instancing = field["extensions"]["EXT_mesh_gpu_instancing"]) {
    node.instances = read_instances(source, instancing["attributes"]);
  }
  node.mesh = mesh;
}

void adopt_children(const Field& nodes, std::uint32_t parent, asset::Model& model) {
  for (const Field& reference : nodes.at(parent)["children"].items()) {
    const std::uint32_t child = reference.index_into(nodes);
    std::uint32_t& known = model.nodes[child].parent;
    if (known != kNone && known != parent) {
      reference.reject(fmt::format(
          "is node {}, which is already a child of node {}: the hierarchy has a cycle, or a node "
          "with two parents.",
          child, known));
    }
    known = parent;
  }
}

// Hides the nodes outside the default scene, unless that would leave no mesh to show.
void choose_scene(const Field& root, asset::Model& model) {
  const Field scenes = root["scenes"], nodes = root["nodes"];
  if (scenes.size() == 0) return;
  const std::uint32_t scene = root["scene"] ? root["scene"].index_into(scenes) : 0;
  std::vector<bool> inside(model.nodes.size());
  std::vector<Field> pending = scenes.at(scene)["nodes"].items();
  while (!pending.empty()) {
    const std::uint32_t id = pending.back().index_into(nodes);
    pending.pop_back();
    if (inside[id]) continue;
    inside[id] = true;
    for (Field& child : nodes.at(id)["children"].items()) pending.push_back(std::move(child));
  }

  std::size_t meshes_inside = 0, meshes_outside = 0;
  for (std::size_t id = 0; id < inside.size(); ++id) {
    if (model.nodes[id].mesh != kNone) ++(inside[id] ? meshes_inside : meshes_outside);
  }
  if (meshes_outside == 0) return;
  if (meshes_inside == 0) {
    model.warnings.push_back(fmt::format("scene {} has no meshes, so all nodes are used.", scene));
    return;
  }
  for (std::size_t id = 0; id < inside.size(); ++id) model.nodes[id].shown = inside[id];
  model.warnings.push_back(
      fmt::format("only the default scene ({}) is used; nodes with meshes outside it: {}.", scene,
                  meshes_outside));
}

// A file may be a library of meshes that no node places.
void place_loose_meshes(const Field& meshes, asset::Model& model) {
  const auto has_mesh = [](const asset::Node& node) { return node.mesh != kNone; };
  if (meshes.size() == 0 || std::ranges::any_of(model.nodes, has_mesh)) return;
  for (std::uint32_t mesh = 0; mesh < meshes.size(); ++mesh) {
    model.nodes.push_back({.name = optional_name(meshes.at(mesh)["name"]),
                           .mesh = mesh,
                           .weights = meshes.at(mesh)["weights"].numbers()});
  }
  model.warnings.emplace_back("no node uses a mesh, so each mesh is placed at the origin.");
}

}  // namespace

void read_nodes(const Source& source, asset::Model& model) {
  const Field nodes = source.root["nodes"];
  const std::size_t most_nodes = std::max(nodes.size(), source.root["meshes"].size());
  if (most_nodes > kMostFileNodes) {
    throw BadFile(fmt::format("the file has {} nodes or meshes, and the limit is {}.", most_nodes,
                              kMostFileNodes),
                  "Split it into smaller files.");
  }
  source.memory.charge(2 * most_nodes * sizeof(asset::Node), "the nodes");
  model.nodes.resize(nodes.size());
  for (std::uint32_t id = 0; id < nodes.size(); ++id) {
    const Field field = nodes.at(id);
    asset::Node& node = model.nodes[id];
    node.name = optional_name(field["name"]);
    read_transform(field, node);
    if (field["mesh"]) {
      read_or_skip(source, fmt::format("the mesh of node {}", id), model.warnings,
                   [&] { read_mesh_use(source, field, node); });
    }
    adopt_children(nodes, id, model);
  }
  choose_scene(source.root, model);
  place_loose_meshes(source.root["meshes"], model);
}

void read_skins(const Source& source, asset::Model& model) {
  for (const Field& field : source.root["skins"].items()) {
    asset::Skin& skin = model.skins.emplace_back();
    for (const Field& joint : field["joints"].items()) {
      skin.joints.push_back(joint.index_into(source.root["nodes"]));
    }
    if (skin.joints.empty()) field.reject("has no joints.");
    source.memory.charge(4 * skin.joints.size() * sizeof(Affine), "the skins");
    skin.inverse_binds.assign(skin.joints.size(), Affine::identity());
    if (!field["inverseBindMatrices"]) continue;
    const FloatArray matrices = source.accessors.floats(field["inverseBindMatrices"], kMat4);
    if (matrices->size() / kMat4.width < skin.joints.size()) {
      field.reject(fmt::format("has {} joints, but only {} inverse bind matrices.",
                               skin.joints.size(), matrices->size() / kMat4.width));
    }
    for (std::size_t joint = 0; joint < skin.joints.size(); ++joint) {
      skin.inverse_binds[joint] = affine_at(&(*matrices)[joint * kMat4.width]);
    }
  }
}

}  // namespace rigscale::gltf
