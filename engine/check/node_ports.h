// Looks at, copies and poisons the values of single nodes of a program compiled without fusion.
// `values` are an Instance's. Padding is never poisoned or compared. Any thread may call these.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/compile/program.h"

namespace rigscale::check {

class NodePorts {
 public:
  // Both must outlive this.
  NodePorts(const Graph& graph, const Program& program);

  // A hash of the bits of the node's outputs.
  std::uint64_t digest(const float* values, std::uint32_t node) const;
  // A hash of what a node with a bad pointer is likeliest to write: its inputs, and the floats just
  // past its outputs and its state.
  std::uint64_t surroundings_digest(const float* values, std::uint32_t node) const;

  void fill_outputs(float* values, std::uint32_t node, float with) const;
  bool outputs_hold(const float* values, std::uint32_t node, float value) const;
  void replace_in_outputs(float* values, std::uint32_t node, float value, float with) const;

  void copy_inputs(const float* from, float* to, std::uint32_t node) const;
  // What the node carries from frame to frame: empty unless its type is stateful.
  std::span<float> history(float* values, std::uint32_t node) const;
  // Of its inputs, outputs and state.
  std::size_t bytes(std::uint32_t node) const;

 private:
  template <class Visit>
  void for_each_input(std::uint32_t node, const Visit& visit) const;
  template <class Visit>
  void for_each_output_stretch(std::uint32_t node, const Visit& visit) const;

  const Graph& graph_;
  const Program& program_;
  std::vector<std::uint32_t> place_of_;  // each graph node's number in the program
};

}  // namespace rigscale::check
