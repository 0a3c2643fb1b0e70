#include "rigs/import/fbx/take.h"

#include <algorithm>
#include <string>

namespace rigscale::fbx {

Vec3 Property::at(double time_s) const {
  const auto number = [&](int i) {
    return static_cast<float>(curves[i] ? curves[i]->at(time_s) : fixed[i]);
  };
  return {number(0), number(1), number(2)};
}

void Property::add_times(std::vector<double>& times_s) const {
  for (const auto& curve : curves) {
    if (curve) curve->add_times(times_s);
  }
}

Take::Take(const Document& document, const Object& stack, asset::Omissions& omissions)
    : ticks_per_second_(document.ticks_per_second()), omissions_(&omissions) {
  for (const Object* layer : stack.all("AnimationLayer")) {
    const bool is_base = curve_nodes_.empty();
    for (const Object* node : layer->all("AnimationCurveNode")) {
      if (!is_base) {
        omissions.add("animation layers above the first are not played", layer->name);
        break;
      }
      for (const auto& [target, property] : node->parents) {
        if (!property.empty()) curve_nodes_[{target, property}] = node;
      }
    }
  }
}

Property Take::property(const Object& object, std::string_view name, double otherwise) const {
  const auto found = curve_nodes_.find({&object, name});
  const std::string own = "d|" + std::string(name);
  const std::array<std::string_view, 3> components{name == "DeformPercent" ? own.c_str() : "d|X",
                                                   "d|Y", "d|Z"};
  Property property;
  for (std::size_t i = 0; i < components.size(); ++i) {
    property.fixed[i] = object.number(name, otherwise, i);
    if (found == curve_nodes_.end()) continue;
    const Object& node = *found->second;
    property.fixed[i] = node.number(components[i], property.fixed[i]);
    const auto link = std::ranges::find(node.children, components[i], &Object::Link::property);
    if (link == node.children.end()) continue;
    Curve curve(*link->object->record, ticks_per_second_);
    if (curve.has_tension()) omissions_->add("TCB keys get automatic tangents", object.name);
    if (curve.extrapolates()) {
      omissions_->add("curves hold their last value, rather than cycle or carry on", object.name);
    }
    if (!curve.empty()) property.curves[i] = std::move(curve);
  }
  return property;
}

}  // namespace rigscale::fbx
