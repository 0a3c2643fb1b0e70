#include "rigs/import/assimp/control_points.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "rigs/import/assimp/library.h"

namespace rigscale::assimp {
namespace {

using asset::kNone;

struct Influence {
  std::uint32_t joint;
  float weight;
};

SkinWeights padded(const std::vector<std::vector<Influence>>& influences) {
  std::size_t most = 0;
  for (const auto& own : influences) most = std::max(most, own.size());
  std::vector<std::uint32_t> joints(most * influences.size());
  std::vector<float> weights(joints.size());
  for (std::size_t vertex = 0; vertex < influences.size(); ++vertex) {
    for (std::size_t i = 0; i < influences[vertex].size(); ++i) {
      joints[vertex * most + i] = influences[vertex][i].joint;
      weights[vertex * most + i] = influences[vertex][i].weight;
    }
  }
  return {static_cast<std::uint32_t>(most), share(std::move(joints)), share(std::move(weights))};
}

}  // namespace

ControlPoints::ControlPoints(std::vector<Piece> pieces, std::size_t count, std::string_view name,
                             asset::Omissions& omissions)
    : pieces_(std::move(pieces)), vertex_of_(count, kNone), name_(name), omissions_(omissions) {
  for (std::uint32_t piece = 0; piece < pieces_.size(); ++piece) {
    const std::vector<std::uint32_t>& points = pieces_[piece].points;
    if (points.size() != pieces_[piece].mesh->mNumVertices ||
        std::ranges::any_of(points, [&](std::uint32_t point) { return point >= count; })) {
      throw BadFile(fmt::format("the faces of '{:.200}' do not fit its points.", name));
    }
    for (std::uint32_t corner = 0; corner < points.size(); ++corner) {
      if (std::exchange(vertex_of_[points[corner]], 0) != kNone) continue;
      sources_.push_back({points[corner], piece, corner});
    }
  }
  std::ranges::sort(sources_, {}, &Source::point);
  for (std::uint32_t vertex = 0; vertex < sources_.size(); ++vertex) {
    vertex_of_[sources_[vertex].point] = vertex;
  }
  if (sources_.size() < count) omissions.add("points that are in no face are left out", name);
}

asset::Primitive ControlPoints::primitive() const {
  std::vector<float> positions;
  for (const Source& source : sources_) {
    const aiVector3D& position = pieces_[source.piece].mesh->mVertices[source.corner];
    positions.insert(positions.end(), {position.x, position.y, position.z});
  }
  std::vector<std::uint32_t> triangles;
  for (const Piece& piece : pieces_) {
    for (const aiFace& face : std::span(piece.mesh->mFaces, piece.mesh->mNumFaces)) {
      const auto vertex = [&](unsigned i) { return vertex_of_[piece.points.at(face.mIndices[i])]; };
      for (unsigned i = 2; i < face.mNumIndices; ++i) {
        triangles.insert(triangles.end(), {vertex(0), vertex(i - 1), vertex(i)});
      }
    }
  }
  return {.positions = share(std::move(positions)), .triangles = share(std::move(triangles))};
}

void ControlPoints::bind(asset::Primitive& primitive, asset::Model& model, std::uint32_t id,
                         const Affine& geometry) const {
  asset::Skin skin;
  std::map<std::uint32_t, std::uint32_t> joint_of;  // by node
  const auto joint = [&](std::uint32_t node, const Affine& inverse_bind) {
    const auto [entry, added] = joint_of.try_emplace(node, skin.joints.size());
    if (added) {
      skin.joints.push_back(node);
      skin.inverse_binds.push_back(inverse_bind);
    }
    return entry->second;
  };

  std::vector<std::vector<Influence>> influences(sources_.size());
  for (std::uint32_t index = 0; index < pieces_.size(); ++index) {
    const Piece& piece = pieces_[index];
    for (unsigned i = 0; i < piece.mesh->mNumBones; ++i) {
      const aiBone& bone = *piece.mesh->mBones[i];
      for (const aiVertexWeight& weight : std::span(bone.mWeights, bone.mNumWeights)) {
        const std::uint32_t vertex = vertex_of_[piece.points.at(weight.mVertexId)];
        const Source& source = sources_[vertex];
        if (source.piece != index || source.corner != weight.mVertexId) continue;
        if (weight.mWeight == 0) continue;
        if (weight.mWeight < 0) {
          omissions_.add("negative skin weights are left out", name_);
        } else if (piece.joints.at(i) == kNone) {
          omissions_.add("weights of joints that the scene lacks are left out", name_);
        } else {
          influences[vertex].push_back(
              {joint(piece.joints[i], affine_of(bone.mOffsetMatrix) * geometry), weight.mWeight});
        }
      }
    }
  }
  if (skin.joints.empty()) return;

  constexpr float kSumTolerance = 1e-2f;
  for (std::vector<Influence>& own : influences) {
    if (own.empty()) own.push_back({joint(id, Affine::identity()), 1});
    float sum = 0;
    for (const Influence& influence : own) sum += influence.weight;
    if (std::abs(sum - 1) <= kSumTolerance) continue;
    omissions_.add("skin weights that do not sum to 1 are scaled so that they do", name_);
  }
  primitive.skin = padded(influences);
  model.nodes[id].skin = model.skins.size();
  model.skins.push_back(std::move(skin));
}

BlendTarget ControlPoints::target(const std::function<Vec3(const Source&)>& offset) const {
  BlendTarget target;
  for (std::uint32_t vertex = 0; vertex < sources_.size(); ++vertex) {
    const Vec3 delta = offset(sources_[vertex]);
    if (delta.x == 0 && delta.y == 0 && delta.z == 0) continue;
    target.vertices.push_back(vertex);
    target.deltas.insert(target.deltas.end(), {delta.x, delta.y, delta.z});
  }
  return target;
}

}  // namespace rigscale::assimp
