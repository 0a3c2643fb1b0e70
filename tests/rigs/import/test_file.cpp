#include "tests/rigs/import/test_file.h"

#define ZLIB_CONST
#include <zlib.h>

#include <cstdlib>
#include <fstream>

#include "engine/eval/scene.h"

namespace rigscale::test {

GltfFile::GltfFile()
    : document(json::parse(R"({
        "asset": {"version": "2.0"},
        "nodes": [{"name": "shape", "mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}]})")) {
  add_floats("VEC3", {1, 0, 0, 0, 1, 0, 0, 0, 1});
}

int GltfFile::add_view(const std::string& bytes) {
  document["bufferViews"].push_back(
      {{"buffer", 0}, {"byteOffset", binary.size()}, {"byteLength", bytes.size()}});
  binary += bytes;
  binary.resize((binary.size() + 3) / 4 * 4);
  document["buffers"][0]["byteLength"] = binary.size();
  return document["bufferViews"].size() - 1;
}

int GltfFile::add_accessor(const json& accessor) {
  document["accessors"].push_back(accessor);
  return document["accessors"].size() - 1;
}

int GltfFile::add_accessor(const std::string& bytes, int component, const std::string& type,
                           int count, bool normalized) {
  return add_accessor({{"bufferView", add_view(bytes)},
                       {"componentType", component},
                       {"type", type},
                       {"count", count},
                       {"normalized", normalized}});
}

int GltfFile::add_floats(const std::string& type, const Floats& values) {
  const int width = type == "SCALAR" ? 1 : (type == "MAT4" ? 16 : type.back() - '0');
  return add_accessor(bytes_of(values), kFloat, type, values.size() / width);
}

void GltfFile::animate(const json& target, const Floats& times, int output,
                       const std::string& interpolation) {
  const int input = add_floats("SCALAR", times);
  json& animation = document["animations"][0];
  animation["channels"].push_back({{"sampler", animation["samplers"].size()}, {"target", target}});
  animation["samplers"].push_back(
      {{"input", input}, {"output", output}, {"interpolation", interpolation}});
}

void GltfFile::add_skin(int joint_count, const std::vector<std::uint8_t>& joints,
                        const Floats& weights) {
  for (int joint = 0; joint < joint_count; ++joint) {
    document["skins"][0]["joints"].push_back(document["nodes"].size());
    document["nodes"].push_back({{"translation", {10 * (joint + 1), 0, 0}}});
  }
  document["nodes"][0]["skin"] = 0;
  primitive()["attributes"]["JOINTS_0"] = add_accessor(bytes_of(joints), kUint8, "VEC4", 3);
  primitive()["attributes"]["WEIGHTS_0"] = add_floats("VEC4", weights);
}

std::string GltfFile::glb() const {
  std::string text = document.dump();
  text.resize((text.size() + 3) / 4 * 4, ' ');
  const auto word = [](std::uint32_t value) { return bytes_of(std::vector{value}); };
  return "glTF" + word(2) + word(28 + text.size() + binary.size()) + word(text.size()) + "JSON" +
         text + word(binary.size()) + std::string("BIN\0", 4) + binary;
}

std::string gzipped(const std::string& bytes) {
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::vector<PosedMesh> evaluate(const Rig& rig, float time) {
  ThreadPool pool;
  Scene scene(pool);
  Instance& instance = scene.add(compile(rig.graph));
  instance.set_time(time);
  scene.evaluate();
  std::vector<PosedMesh> meshes;
  for (const Program::NamedOutput& output : instance.program().outputs) {
    const Value value = instance.value(output.slot);
    meshes.push_back(
        posed_mesh(output.name, value.type, value.shape, value.floats.data(), output.topology));
  }
  return meshes;
}

Points positions(const Rig& rig, float time) {
  Points points;
  for (const PosedMesh& mesh : evaluate(rig, time)) {
    const std::size_t first = points.size();
    const IndexArray& source_index = mesh.topology.source_index;
    points.resize(first + mesh.positions.size());
    for (std::size_t i = 0; i < mesh.positions.size(); ++i) {
      const Vec3& p = mesh.positions[i];
      points.at(first + (source_index ? (*source_index)[i] : i)) = {p.x, p.y, p.z};
    }
  }
  return points;
}

void expect_near(const Points& actual, const Points& expected, float tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    EXPECT_THAT(actual[i], testing::Pointwise(testing::FloatNear(tolerance), expected[i]))
        << "vertex " << i;
  }
}

void ImportTest::SetUp() {
  std::string pattern = std::filesystem::temp_directory_path() / "rigscale-test-XXXXXX";
  ASSERT_NE(mkdtemp(pattern.data()), nullptr);
  folder = pattern;
}

std::string ImportTest::write(const std::string& name, const std::string& bytes) const {
  std::ofstream(folder / name, std::ios::binary) << bytes;
  return folder / name;
}

std::string ImportTest::refusal(const std::string& argument) const {
  try {
    load(argument);
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "loaded";
}

}  // namespace rigscale::test
