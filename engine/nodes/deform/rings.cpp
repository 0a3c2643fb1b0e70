#include "engine/nodes/deform/rings.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace rigscale {
namespace {

// The edge of a triangle that lies opposite the vertex.
struct Edge {
  std::uint32_t from, to;
};

// The usual case: few triangles, which close up into one loop. Starting at the lowest neighbour
// gives the vertices of a regular grid like rings, which is what makes gathering them quick.
bool walk_loop(std::span<Edge> edges) {
  constexpr std::size_t kMostSearched = 16;
  if (edges.empty() || edges.size() > kMostSearched) return false;
  std::swap(edges.front(), *std::ranges::min_element(edges, {}, &Edge::from));
  for (std::size_t i = 1; i < edges.size(); ++i) {
    const auto next = std::ranges::find(edges.subspan(i), edges[i - 1].to, &Edge::from);
    if (next == edges.end()) return false;
    std::swap(edges[i], *next);
  }
  return edges.back().to == edges.front().from;
}

// Any other case. Fans are walked from their open ends first, so that they stay in one piece.
void add_fans(std::uint32_t vertex, std::span<Edge> edges, Adjacency& rings) {
  std::ranges::sort(edges, {}, [](Edge edge) { return std::pair(edge.from, edge.to); });
  std::vector<std::uint32_t> targets(edges.size());
  std::ranges::transform(edges, targets.begin(), &Edge::to);
  std::ranges::sort(targets);

  // Counted at the first of the edges that leave a neighbour: how many of them have been walked.
  std::vector<std::uint32_t> walked(edges.size());
  const auto take_edge = [&](std::uint32_t from) -> const Edge* {
    const std::size_t first =
        std::ranges::lower_bound(edges, from, {}, &Edge::from) - edges.begin();
    if (first == edges.size()) return nullptr;
    const std::size_t next = first + walked[first];
    if (next == edges.size() || edges[next].from != from) return nullptr;
    ++walked[first];
    return &edges[next];
  };
  for (const bool open_ends_only : {true, false}) {
    for (const Edge& start : edges) {
      if (open_ends_only && std::ranges::binary_search(targets, start.from)) continue;
      const Edge* edge = take_edge(start.from);
      if (edge == nullptr) continue;
      rings.add(edge->from);
      for (; edge != nullptr; edge = take_edge(edge->to)) rings.add(edge->to);
      rings.add(vertex);
    }
  }
}

template <class Function>
void for_each_corner(std::span<const std::uint32_t> triangles, const Function& visit) {
  for (std::size_t i = 0; i < triangles.size(); i += 3) {
    const std::uint32_t a = triangles[i], b = triangles[i + 1], c = triangles[i + 2];
    if (a == b || b == c || c == a) continue;
    visit(a, Edge{b, c});
    visit(b, Edge{c, a});
    visit(c, Edge{a, b});
  }
}

}  // namespace

Adjacency vertex_rings(std::span<const std::uint32_t> triangles, std::uint32_t vertices) {
  // Starts as where each vertex's edges begin, and is left by filling them in as where they end.
  std::vector<std::uint32_t> ends(vertices + 1);
  for_each_corner(triangles, [&](std::uint32_t vertex, Edge) { ++ends[vertex + 1]; });
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<Edge> edges(ends.back());
  for_each_corner(triangles,
                  [&](std::uint32_t vertex, Edge edge) { edges[ends[vertex]++] = edge; });

  Adjacency rings;
  for (std::uint32_t vertex = 0, first = 0; vertex < vertices; first = ends[vertex++]) {
    const std::span<Edge> own(edges.data() + first, ends[vertex] - first);
    if (own.empty()) {
      rings.add(vertex);
      rings.add(vertex);
    } else if (walk_loop(own)) {
      for (const Edge& edge : own) rings.add(edge.from);
    } else {
      add_fans(vertex, own, rings);
    }
    rings.end_row();
  }
  return rings;
}

}  // namespace rigscale
