// Shader programs, built from shaders/ when they are first used.
#pragma once

#include <epoxy/gl.h>

#include <map>
#include <string>
#include <string_view>

#include "engine/draw/derive/features.h"
#include "engine/draw/options.h"

namespace rigscale::draw {

// The files of shaders/, by name.
const std::map<std::string_view, std::string_view>& shader_files();

// These throw std::runtime_error with the driver's log.
class Programs {
 public:
  explicit Programs(Style style) : style_(style) {}

  // With `pick`, it writes the mesh at uniform location 0, plus one, and the instance.
  GLuint drawing(Features features, bool pick);

  // Uses one pass of a compute shader, for setting its uniforms before dispatch().
  void use_compute(const std::string& file, int pass);

 private:
  Style style_;
  std::map<std::pair<Features, bool>, GLuint> drawing_;
  std::map<std::pair<std::string, int>, GLuint> computing_;
};

// Runs the compute shader in use, whose uniform at location 0 is the count.
void dispatch(std::uint32_t count);

}  // namespace rigscale::draw
