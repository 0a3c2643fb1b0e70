// The values of objects' properties over time, in one FBX animation stack.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/math/math.h"
#include "rigs/import/fbx/curve.h"
#include "rigs/import/fbx/document.h"
#include "rigs/import/model/conversion.h"

namespace rigscale::fbx {

// Up to three numbers, each fixed or keyed.
struct Property {
  std::array<double, 3> fixed{};
  std::array<std::optional<Curve>, 3> curves;

  Vec3 at(double time_s) const;
  void add_times(std::vector<double>& times_s) const;
};

class Take {
 public:
  // The unanimated scene.
  Take() = default;
  Take(const Document& document, const Object& stack, asset::Omissions& omissions);

  Property property(const Object& object, std::string_view name, double otherwise = 0) const;

 private:
  double ticks_per_second_ = 1;
  std::map<std::pair<const Object*, std::string_view>, const Object*> curve_nodes_;
  asset::Omissions* omissions_ = nullptr;
};

}  // namespace rigscale::fbx
