// Joins the corners that assimp makes of a mesh back into the control points that the artist
// skinned, of which there are four to six times fewer.
#pragma once

#include <assimp/mesh.h>

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "rigs/import/model/conversion.h"

namespace rigscale::assimp {

// One of assimp's pieces of a mesh.
struct Piece {
  const aiMesh* mesh;
  std::vector<std::uint32_t> points;  // for each of its vertices, the control point
  std::vector<std::uint32_t> joints;  // for each of its bones, the model's node, or kNone
};

class ControlPoints {
 public:
  // `count` is how many the file has. Those that no face uses never reach us, and are reported.
  ControlPoints(std::vector<Piece> pieces, std::size_t count, std::string_view name,
                asset::Omissions& omissions);

  // Positions and triangles.
  asset::Primitive primitive() const;

  // Gives the primitive its weights and node `id` its skin, if there are bones. Points without
  // weights follow that node. `geometry` takes points to the space that the bones were bound in.
  void bind(asset::Primitive& primitive, asset::Model& model, std::uint32_t id,
            const Affine& geometry) const;

  // Where each vertex of the primitive comes from.
  struct Source {
    std::uint32_t point, piece, corner;
  };
  std::span<const Source> sources() const { return sources_; }

  // The vertices that `offset` moves.
  BlendTarget target(const std::function<Vec3(const Source&)>& offset) const;

 private:
  std::vector<Piece> pieces_;
  std::vector<Source> sources_;
  std::vector<std::uint32_t> vertex_of_;  // by control point
  std::string_view name_;
  asset::Omissions& omissions_;
};

}  // namespace rigscale::assimp
