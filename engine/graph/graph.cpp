#include "engine/graph/graph.h"

#include <fmt/core.h>

namespace rigscale {

std::string_view NodeView::name() const {
  const auto range = graph_->nodes_[id_].name;
  return std::string_view(graph_->names_).substr(range.first, range.count);
}

std::string_view NodeView::part() const { return graph_->parts_[graph_->nodes_[id_].part]; }

Shape NodeView::input_shape(std::size_t index) const {
  return graph_->node(inputs()[index].node).shape();
}

const Arrays& NodeView::arrays() const { return graph_->arrays_[graph_->nodes_[id_].arrays]; }

std::span<const float> NodeView::floats(std::string_view array) const {
  const auto found = arrays().floats.find(array);
  if (found == arrays().floats.end()) return {};
  return *found->second;
}

std::span<const std::uint32_t> NodeView::indices(std::string_view array) const {
  const auto found = arrays().indices.find(array);
  if (found == arrays().indices.end()) return {};
  return *found->second;
}

void NodeView::reject(std::string_view problem) const {
  throw GraphError(fmt::format("node '{}' ({}): {}", name(), type().name, problem));
}

Ref Graph::add(NodeSpec spec) {
  const auto append = [](auto& pool, const auto& items) {
    if (pool.size() + items.size() >= UINT32_MAX) {
      throw GraphError("the graph has more than 4 billion edges, parameters or name characters.");
    }
    const Range range{static_cast<std::uint32_t>(pool.size()),
                      static_cast<std::uint32_t>(items.size())};
    pool.insert(pool.end(), items.begin(), items.end());
    return range;
  };
  std::erase_if(spec.arrays.floats, [](const auto& entry) { return !entry.second; });
  std::erase_if(spec.arrays.indices, [](const auto& entry) { return !entry.second; });
  std::uint32_t arrays = 0;
  if (!spec.arrays.floats.empty() || !spec.arrays.indices.empty()) {
    arrays = arrays_.size();
    arrays_.push_back(std::move(spec.arrays));
  }
  nodes_.push_back({&spec.type, append(names_, spec.name), append(inputs_, spec.inputs),
                    append(params_, spec.params), spec.variant, part_, arrays, spec.shape});
  return {node_count() - 1};
}

void Graph::connect(NodeId node, std::size_t input, Ref source) {
  const Range range = nodes_.at(node).inputs;
  if (input >= range.count) this->node(node).reject(fmt::format("it has no input {}.", input));
  inputs_[range.first + input] = source;
}

void Graph::set_part(std::string_view part) {
  const auto [entry, added] = part_index_.emplace(part, parts_.size());
  if (added) parts_.emplace_back(part);
  part_ = entry->second;
}

}  // namespace rigscale
