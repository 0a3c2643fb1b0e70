#include "rigs/import/model/model.h"

namespace rigscale::asset {

void set_local(Node& node, const Affine& local) {
  constexpr float kRoundings = 2e-6f;  // a few roundings of a float
  node.rest = decompose(local);
  if (!same_axes(local, compose(node.rest), kRoundings)) node.matrix = local;
}

bool same_axes(const Affine& a, const Affine& b, float tolerance) {
  for (int axis = 0; axis < 3; ++axis) {
    if (!(length(a.column(axis) - b.column(axis)) <= tolerance * length(a.column(axis)))) {
      return false;
    }
  }
  return true;
}

}  // namespace rigscale::asset
