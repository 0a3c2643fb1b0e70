// Cost graphs whose nodes take exactly what they say, so that no test of the model reads a clock.
#pragma once

#include <string>
#include <vector>

#include "engine/model/workload.h"
#include "engine/nodes/stand_in.h"

namespace rigscale::model {

// Stand-ins take their cost, and other nodes the compiler's estimate.
inline Workload nominal_workload(const Graph& graph, const CompileOptions& options = {}) {
  const auto program = compile(graph, options);
  std::vector<double> node_us(graph.node_count());
  for (std::uint32_t node = 0; node < node_us.size(); ++node) {
    const NodeView view = graph.node(program->graph_node[node]);
    node_us[program->graph_node[node]] = view.type().category == Category::stand_in
                                             ? stand_in_of(view).cost_us
                                             : program->cost_ns[node] / 1000;
  }
  return make_workload(graph, *program, node_us);
}

class Sketch {
 public:
  Ref add(const std::string& name, const StandIn& work, const std::vector<Ref>& inputs = {}) {
    const Ref node = add_stand_in(graph, name, inputs, work);
    graph.add_output({name, node});
    return node;
  }
  std::vector<Ref> add_many(int count, const StandIn& work, const std::vector<Ref>& inputs = {}) {
    std::vector<Ref> nodes;
    while (std::ssize(nodes) < count) nodes.push_back(add("", work, inputs));
    return nodes;
  }
  Workload workload() const { return nominal_workload(graph); }

  Graph graph;
};

}  // namespace rigscale::model
