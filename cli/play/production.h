// All the sets of one shot as a single scene, with their meshes numbered one set after another.
#pragma once

#include <vector>

#include "cli/study/child/run_setup.h"
#include "scenes/set.h"

namespace rigscale::cli {

class Production : public draw::Scene {
 public:
  // The sets must outlive this.
  Production(std::vector<scenes::Set*> sets, Scenario scenario);

  // A scrub takes each set to a frame at random, and a drag leaves it at its first.
  void advance(std::uint64_t frame);
  // That of the first set that has one.
  std::optional<draw::Camera> camera(std::uint64_t frame) const;
  draw::Box bounds() const;

  draw::MeshId size() const override { return firsts_.back(); }
  const draw::Mesh& mesh(draw::MeshId id) const override;
  draw::Geometry geometry(draw::MeshId id) const override;
  std::vector<draw::Change> take_changes() override;

 private:
  std::size_t set_of(draw::MeshId id) const;
  std::uint64_t own_frame(const scenes::Set& set, std::uint64_t frame) const;

  std::vector<scenes::Set*> sets_;
  std::vector<draw::MeshId> firsts_{0};  // one more than the sets
  Scenario scenario_;
};

}  // namespace rigscale::cli
