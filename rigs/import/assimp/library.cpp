#include "rigs/import/assimp/library.h"

#include <assimp/cimport.h>
#include <assimp/config.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "rigs/import/limits.h"

namespace rigscale::assimp {
namespace {

void* symbol(const char* name) {
  void* const library = ::dlopen(RIGSCALE_ASSIMP_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
  void* const address = library == nullptr ? nullptr : ::dlsym(library, name);
  if (address != nullptr) return address;
  throw std::runtime_error(fmt::format(
      "FBX and COLLADA are read with assimp, which cannot be loaded ({}).\nInstall Debian's "
      "libassimp5, or your system's equivalent.",
      ::dlerror()));
}

#define RIGSCALE_ASSIMP(function) reinterpret_cast<decltype(&(function))>(symbol(#function))

}  // namespace

const aiScene& read_scene(std::string_view bytes, const char* extension) {
  aiPropertyStore* const settings = RIGSCALE_ASSIMP(aiCreatePropertyStore)();
  const auto set = RIGSCALE_ASSIMP(aiSetImportPropertyInteger);
  // With materials, a mesh would be split by them.
  for (const char* off :
       {AI_CONFIG_IMPORT_FBX_READ_MATERIALS, AI_CONFIG_IMPORT_FBX_READ_TEXTURES,
        AI_CONFIG_IMPORT_FBX_READ_CAMERAS, AI_CONFIG_IMPORT_FBX_READ_LIGHTS,
        AI_CONFIG_IMPORT_FBX_PRESERVE_PIVOTS, AI_CONFIG_IMPORT_REMOVE_EMPTY_BONES}) {
    set(settings, off, 0);
  }
  set(settings, AI_CONFIG_IMPORT_NO_SKELETON_MESHES, 1);
  set(settings, AI_CONFIG_IMPORT_COLLADA_IGNORE_UP_DIRECTION, 1);

  const aiScene* const scene = RIGSCALE_ASSIMP(aiImportFileFromMemoryWithProperties)(
      bytes.data(), bytes.size(), 0, extension, settings);
  if (scene != nullptr && scene->mRootNode != nullptr) return *scene;
  std::string cause = RIGSCALE_ASSIMP(aiGetErrorString)();
  if (cause.find("bad_alloc") != std::string::npos) throw std::bad_alloc();
  std::ranges::replace(cause, '\n', ' ');
  cause.erase(cause.find_last_not_of(". ") + 1);
  throw BadFile(fmt::format("assimp cannot read the file: {:.300}.", cause));
}

}  // namespace rigscale::assimp
