// A DOT file as Graphviz's cgraph library reads it. The library has global state: use one DotFile
// at a time, on one thread.
#pragma once

#include <cgraph.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace rigscale::costs {

class DotFile {
 public:
  // Throws BadFile with Graphviz's message, which names the line.
  explicit DotFile(std::string_view text);

  Agraph_t* root() const { return root_.get(); }
  // In order of first mention.
  const std::vector<Agnode_t*>& nodes() const { return nodes_; }
  // In the file's order.
  std::vector<Agedge_t*> edges() const;
  // The node's place in nodes().
  std::size_t place_of(Agnode_t* node) const { return places_[AGSEQ(node)]; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  std::unique_ptr<Agraph_t, int (*)(Agraph_t*)> root_{nullptr, agclose};
  std::vector<Agnode_t*> nodes_;
  std::vector<std::size_t> places_;
  std::vector<std::string> warnings_;
};

// Of a graph, a node or an edge; empty if it is not set.
std::string_view attribute(void* object, const char* name);

// The label attribute, less its tags if it is HTML.
std::string label_of(void* object);

std::vector<Agraph_t*> subgraphs_of(Agraph_t* graph);

}  // namespace rigscale::costs
