// Wavefront OBJ, with colours after each position as Blender and MeshLab read them.
#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "rigs/export/pose.h"

namespace rigscale {

std::string to_obj(std::span<const PosedMesh> meshes) {
  std::string text;
  const auto out = std::back_inserter(text);
  std::uint64_t first_vertex = 1, first_normal = 1;
  for (const PosedMesh& mesh : meshes) {
    // A name must not start a line of its own, join the next, or open a comment.
    std::string name = mesh.name;
    std::ranges::replace_if(
        name, [](unsigned char c) { return c <= ' ' || c == '\\' || c == '#'; }, '_');
    fmt::format_to(out, "o {}\n", name);
    const Vec3& rgb = mesh.topology.color;
    const std::string color = fmt::format("{:.3g} {:.3g} {:.3g}", rgb.x, rgb.y, rgb.z);
    for (const Vec3& p : mesh.positions)
      fmt::format_to(out, "v {} {} {} {}\n", p.x, p.y, p.z, color);
    for (const Vec3& n : mesh.normals) fmt::format_to(out, "vn {} {} {}\n", n.x, n.y, n.z);

    const IndexArray& triangles = mesh.topology.triangles;
    for (std::size_t i = 0; triangles && i < triangles->size(); ++i) {
      fmt::format_to(out, "{} {}", i % 3 == 0 ? "f" : "", first_vertex + (*triangles)[i]);
      if (!mesh.normals.empty()) fmt::format_to(out, "//{}", first_normal + (*triangles)[i]);
      if (i % 3 == 2) text += '\n';
    }
    const std::vector<std::uint32_t> ends = curve_segments(mesh);
    for (std::size_t i = 0; i < ends.size(); i += 2) {
      fmt::format_to(out, "l {} {}\n", first_vertex + ends[i], first_vertex + ends[i + 1]);
    }
    first_vertex += mesh.positions.size();
    first_normal += mesh.normals.size();
  }
  return text;
}

}  // namespace rigscale
