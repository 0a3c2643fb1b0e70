// What cloth and hair guides share: the bookkeeping that effects.h promises about time, and the
// colliders at each substep.
//
// Both node types have the inputs goal and colliders, the array "capsules", and the parameters
// substeps, damping and gravity followed by their own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/nodes/effects/effects.h"

namespace rigscale {

// A Capsule in the world. Kernels read it as kPlacedFloats floats, in this order.
struct PlacedCapsule {
  Vec3 start, axis;
  float inverse_square_length, start_radius, taper;
};

// The simulation at one time. The first three are laid out as points.
struct Snapshot {
  float* positions;
  float* velocities;
  float* goal;
  float* capsule_ends;  // two Vec3 for each capsule
};

// One frame of the simulation, in `substeps` equal parts.
struct Step {
  // `to` starts with the new goal only. Its positions and velocities are for the kernel to fill.
  Snapshot from, to;
  std::uint32_t substeps;
  float seconds;      // of a substep
  float kept_motion;  // after a substep's damping
  float gravity;
  const float* placed;  // the capsules at the end of one substep after another
  std::uint32_t capsules;
};

class Simulation : public Kernel {
 public:
  static constexpr std::uint32_t kOwnParams = 3;  // the index of the first
  static constexpr std::size_t kPlacedFloats = sizeof(PlacedCapsule) / sizeof(float);

  void run(const NodeContext& context) const final;

 protected:
  explicit Simulation(const NodeView& node);

  // May use the node's output as scratch.
  virtual void advance(const NodeContext& context, const Step& step) const = 0;

  Shape shape() const { return shape_; }
  // The vertices times the substeps, and that times the capsules: for estimates of cost.
  double moves() const { return static_cast<double>(shape_.count) * substeps_; }
  double collision_tests() const { return moves() * capsules_.size(); }

 private:
  std::size_t snapshot_floats() const;
  Snapshot snapshot(float* state, std::uint32_t index) const;
  void take_pose(const NodeContext& context, const Snapshot& snapshot) const;
  void step(const NodeContext& context, const Snapshot& from, const Snapshot& to, float seconds,
            float damping) const;
  void settle(const NodeContext& context) const;

  Shape shape_;
  std::uint32_t substeps_;
  float damping_, gravity_;
  std::vector<Capsule> capsules_;
};

NodeType simulation_type(std::string name, std::uint32_t own_params,
                         void (*check_own)(const NodeView&), decltype(NodeType::prepare) prepare);
// Completes `spec`, which has the node's type, name, parameters and own arrays.
Ref add_simulation(Graph& graph, NodeSpec spec, Ref goal, const Colliders& colliders);

}  // namespace rigscale
