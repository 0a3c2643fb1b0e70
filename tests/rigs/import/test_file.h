// Makes small glTF files, and loads and evaluates them.
#pragma once

#include <gmock/gmock.h>

#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "rigs/export/pose.h"
#include "rigs/load.h"

namespace rigscale::test {

using nlohmann::json;
using Point = std::array<float, 3>;
using Points = std::vector<Point>;
using Floats = std::vector<float>;

inline constexpr int kInt8 = 5120, kUint8 = 5121, kInt16 = 5122, kUint16 = 5123, kFloat = 5126;

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

// Starts as one node with one triangle, whose corners are the three unit vectors. Each add_
// function returns the new item's index.
struct GltfFile {
  GltfFile();

  int add_view(const std::string& bytes);
  int add_accessor(const json& accessor);
  int add_accessor(const std::string& bytes, int component, const std::string& type, int count,
                   bool normalized = false);
  int add_floats(const std::string& type, const Floats& values);
  // Adds a channel to the first animation.
  void animate(const json& target, const Floats& times, int output,
               const std::string& interpolation = "LINEAR");
  // Skins the triangle to new nodes; joint i is moved by 10 (i + 1) along x. There are four joints
  // and weights to a vertex.
  void add_skin(int joint_count, const std::vector<std::uint8_t>& joints, const Floats& weights);

  json& primitive() { return document["meshes"][0]["primitives"][0]; }
  std::string glb() const;

  json document;
  std::string binary;
};

std::string gzipped(const std::string& bytes);

std::vector<PosedMesh> evaluate(const Rig& rig, float time = 0);
// Of all outputs, each in the order of its file.
Points positions(const Rig& rig, float time = 0);
void expect_near(const Points& actual, const Points& expected, float tolerance = 1e-4f);

// Has a scratch folder.
class ImportTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override { std::filesystem::remove_all(folder); }

  // Returns the path.
  std::string write(const std::string& name, const std::string& bytes) const;
  Rig load(const GltfFile& gltf) const { return load(write("rig.glb", gltf.glb())); }
  Rig load(const std::string& argument) const {
    return std::move(load_rigs(argument, options).rigs[0]);
  }
  // The message that it is refused with, or "loaded".
  std::string refusal(const GltfFile& gltf) const { return refusal(write("rig.glb", gltf.glb())); }
  std::string refusal(const std::string& argument) const;

  std::filesystem::path folder;
  GltfFile file;
  LoadOptions options{.default_motion = DefaultMotion::first, .memory_bytes = 256 << 20};
};

}  // namespace rigscale::test
