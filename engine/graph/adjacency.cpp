#include "engine/graph/adjacency.h"

#include <numeric>

#include "engine/graph/graph.h"

namespace rigscale {

Adjacency Adjacency::reversed(std::uint32_t rows) const {
  Adjacency result;
  result.starts_.assign(rows + 1, 0);
  for (const std::uint32_t item : items_) ++result.starts_[item];
  std::partial_sum(result.starts_.begin(), result.starts_.end(), result.starts_.begin());
  // Each row is filled from its end, which leaves its entry in starts_ at its start.
  result.items_.resize(items_.size());
  for (std::uint32_t row = size(); row-- > 0;) {
    for (const std::uint32_t item : (*this)[row]) result.items_[--result.starts_[item]] = row;
  }
  return result;
}

Adjacency Adjacency::members(std::span<const std::uint32_t> group_of, std::uint32_t groups) {
  Adjacency single;
  single.items_.reserve(group_of.size());
  single.starts_.reserve(group_of.size() + 1);
  for (const std::uint32_t group : group_of) {
    if (group < groups) single.add(group);
    single.end_row();
  }
  return single.reversed(groups);
}

Adjacency Adjacency::between(const Adjacency& members,
                             std::span<const std::uint32_t> group_of) const {
  Adjacency result;
  std::vector<std::uint32_t> last_row(members.size(), UINT32_MAX);
  for (std::uint32_t group = 0; group < members.size(); ++group) {
    last_row[group] = group;
    for (const std::uint32_t member : members[group]) {
      for (const std::uint32_t item : (*this)[member]) {
        const std::uint32_t other = group_of[item];
        if (other >= members.size() || last_row[other] == group) continue;
        last_row[other] = group;
        result.add(other);
      }
    }
    result.end_row();
  }
  return result;
}

std::vector<std::uint32_t> places_in(std::span<const std::uint32_t> order) {
  std::vector<std::uint32_t> places(order.size());
  for (std::uint32_t place = 0; place < order.size(); ++place) places[order[place]] = place;
  return places;
}

Adjacency predecessors_in(const Graph& graph, std::span<const std::uint32_t> order) {
  const std::vector<std::uint32_t> places = places_in(order);
  std::vector<NodeId> last_reader(order.size(), kNoNode);
  Adjacency predecessors;
  for (const NodeId id : order) {
    for (const Ref input : graph.node(id).inputs()) {
      if (last_reader[input.node] != id) predecessors.add(places[input.node]);
      last_reader[input.node] = id;
    }
    predecessors.end_row();
  }
  return predecessors;
}

}  // namespace rigscale
