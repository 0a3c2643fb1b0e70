#include "engine/cache/cached_rig.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "engine/eval/float_mode.h"

namespace rigscale::cache {

CachedRig::CachedRig(const Graph& rig, const std::vector<bool>& shown, const RigOptions& options)
    : base_(make_base_rig(rig, shown)),
      hash_(rig_hash(base_.graph, options.plugins)),
      salt_(options.salt),
      layout_(base_.graph) {
  Graph curves;
  std::vector<std::size_t> in_base(rig.node_count(), SIZE_MAX), curve_controls;
  for (std::size_t control = 0; control < base_.control_sources.size(); ++control) {
    in_base[base_.control_sources[control]] = control;
    if (layout_.controls()[control].optional) continue;
    const NodeView node = rig.node(base_.control_sources[control]);
    curves.add_control(curves
                           .add({.type = node.type(),
                                 .params = {node.params().begin(), node.params().end()},
                                 .variant = node.variant()})
                           .node);
    curve_controls.push_back(control);
  }
  for (const NodeId id : rig.controls()) control_in_base_.push_back(in_base[id]);
  if (curve_controls.empty()) return;

  curves_ = compile(curves, {.kernels = options.kernels});
  std::vector<std::uint32_t> nodes(curves_->nodes.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  steps_.add(*curves_, nodes);
  for (std::size_t curve = 0; curve < curve_controls.size(); ++curve) {
    const PoseLayout::Control& control = layout_.controls()[curve_controls[curve]];
    for (std::uint32_t i = 0; i < control.floats; ++i) {
      moves_.push_back({curves_->controls[curve].slot.offset + i,
                        static_cast<std::uint32_t>(control.offset + i)});
    }
  }
}

Pose CachedRig::pose(const Cue& cue) const {
  Pose pose(layout_.pose_floats());
  if (curves_) {
    const DefaultFloatMode mode;
    AlignedVector<float> values(curves_->value_floats + kBlockVertices);
    Steps::Carry carry;
    steps_.run({curves_.get(), values.data(), cue.time}, steps_.data(),
               steps_.data() + steps_.size(), carry);
    for (const Move move : moves_) pose[move.to] = values[move.from];
  }
  if (const auto offset = layout_.time_offset()) pose[*offset] = cue.time;
  for (const Cue::Hold& hold : cue.holds) {
    const std::size_t index = control_in_base_.at(hold.control);
    if (index == SIZE_MAX) continue;
    const PoseLayout::Control& control = layout_.controls()[index];
    if (control.optional) pose[control.offset - 1] = 1;
    std::copy_n(hold.value.begin(), std::min(control.floats, hold.value.size()),
                pose.begin() + control.offset);
  }
  return pose;
}

Key CachedRig::name_of(const Cue& cue) const {
  // Two animations of one base rig have one hash, so it is this object that is named.
  Key name{std::bit_cast<std::uint32_t>(cue.time), reinterpret_cast<std::uintptr_t>(this)};
  name = join(name, {});
  for (const Cue::Hold& hold : cue.holds) {
    name = join(join(name, {hold.control}), hash_list(hold.value));
  }
  return name;
}

}  // namespace rigscale::cache
