// Edges between numbered things, as flat lists.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace rigscale {

class Graph;

class Adjacency {
 public:
  std::uint32_t size() const { return starts_.size() - 1; }
  std::size_t edge_count() const { return items_.size(); }
  std::span<const std::uint32_t> operator[](std::uint32_t row) const {
    return {items_.data() + starts_[row], items_.data() + starts_[row + 1]};
  }

  // Rows are built in order: add a row's items, then end it.
  void add(std::uint32_t item) { items_.push_back(item); }
  void end_row() { starts_.push_back(items_.size()); }

  // Row i lists, in rising order, the rows of this that hold i. Items must be below `rows`.
  Adjacency reversed(std::uint32_t rows) const;
  Adjacency reversed() const { return reversed(size()); }

  // Row g lists, in rising order, the i with group_of[i] == g, for each g below `groups`.
  static Adjacency members(std::span<const std::uint32_t> group_of, std::uint32_t groups);

  // These edges as they run between groups: each once, and none from a group to itself. Rows whose
  // group is not below members.size() are left out.
  Adjacency between(const Adjacency& members, std::span<const std::uint32_t> group_of) const;

 private:
  std::vector<std::uint32_t> starts_{0};
  std::vector<std::uint32_t> items_;
};

// For each node of `order`, the distinct nodes that it reads, all numbered by their place in
// `order`.
Adjacency predecessors_in(const Graph& graph, std::span<const std::uint32_t> order);

// The place of each item in `order`, which holds each of 0 to n-1 once.
std::vector<std::uint32_t> places_in(std::span<const std::uint32_t> order);

// Whether `node` continues a chain: it reads one node only, and is that node's only reader.
inline bool continues_chain(const Adjacency& predecessors, const Adjacency& successors,
                            std::uint32_t node) {
  return predecessors[node].size() == 1 && successors[predecessors[node][0]].size() == 1;
}

}  // namespace rigscale
