#include "rigs/import/costs/importers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "rigs/import/costs/edges.h"
#include "rigs/import/costs/fields.h"
#include "rigs/import/costs/readers.h"
#include "rigs/import/costs/text.h"
#include "rigs/import/isolate.h"

namespace rigscale {
namespace {

using costs::as_utf8;
using costs::trimmed;

constexpr std::size_t kNone = std::string_view::npos;

// Recognizers look for ASCII, so only UTF-16 needs decoding.
bool holds(std::string_view bytes, bool (*test)(std::string_view)) {
  if (costs::is_utf16(bytes)) return test(as_utf8(bytes.substr(0, bytes.size() / 2 * 2)));
  while (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  return test(bytes);
}

// What follows the colon after the first "key" in a JSON object; empty if there is none.
std::string_view after_key(std::string_view text, std::string_view key) {
  if (!trimmed(text.substr(0, 4096)).starts_with('{')) return "";
  const std::string quoted = fmt::format("\"{}\"", key);
  for (std::size_t at = 0; (at = text.find(quoted, at)) != kNone; at += quoted.size()) {
    const std::size_t colon = text.find_first_not_of(" \t\r\n", at + quoted.size());
    if (colon != kNone && text[colon] == ':') return trimmed(text.substr(colon + 1));
  }
  return "";
}

// DOT and MEL have the same comments, but for '#'.
std::string first_word(std::string_view text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    const bool block = text.starts_with("/*");
    if (!block && !text.starts_with("//") && !text.starts_with('#')) break;
    const std::size_t end = block ? text.find("*/", 2) : text.find_first_of("\r\n");
    if (end == kNone) return "";
    text.remove_prefix(end + (block ? 2 : 1));
  }
  const auto end = std::ranges::find_if(text, [](unsigned char c) { return std::isalnum(c) == 0; });
  return costs::lower_case({text.begin(), end});
}

bool is_maya_evaluation_graph(std::string_view text) {
  if (after_key(text, "format").starts_with("\"rigscale-")) return false;
  return after_key(text, "asset").empty() && !after_key(text, "connections").empty();
}

// A graph crosses from Graphviz's process as bytes: one list of fields, visited from either side.
class Packer {
 public:
  template <class T>
  void operator()(const T& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void resize(const auto& list) { (*this)(list.size()); }
  void list(const auto& items) {
    resize(items);
    bytes.append(reinterpret_cast<const char*>(items.data()), items.size() * sizeof items[0]);
  }
  std::string bytes;
};

class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : bytes_(bytes) {}
  template <class T>
  void operator()(T& value) {
    take(&value, sizeof value);
  }
  void resize(auto& list) {
    std::size_t size = 0;
    (*this)(size);
    require(size);
    list.resize(size);
  }
  void list(auto& items) {
    resize(items);
    take(items.data(), items.size() * sizeof items[0]);
  }

 private:
  void require(std::size_t size) const {
    if (size > bytes_.size()) throw BadFile("Graphviz gave a damaged answer.");
  }
  void take(void* to, std::size_t size) {
    require(size);
    std::copy_n(bytes_.data(), size, static_cast<char*>(to));
    bytes_.remove_prefix(size);
  }
  std::string_view bytes_;
};

void transfer(CostGraph& graph, auto& channel) {
  channel.list(graph.drag_control);
  channel.list(graph.source);
  channel(graph.cycles_broken);
  channel.resize(graph.warnings);
  for (std::string& warning : graph.warnings) channel.list(warning);
  channel.resize(graph.nodes);
  for (CostNode& node : graph.nodes) {
    for (std::string* text : {&node.name, &node.type, &node.part, &node.label}) channel.list(*text);
    channel.list(node.inputs);
    channel(node.cost_us);
    channel(node.bytes);
    channel(node.basis);
    channel(node.safety);
    for (const costs::FlagField& flag : costs::kFlagFields) channel(node.*flag.member);
  }
}

Rig finish(CostGraph graph, const ImportJob& job) {
  if (graph.nodes.empty() || graph.nodes.size() > kMostFileNodes) {
    throw BadFile(fmt::format("the graph has {} nodes, but needs from 1 to {}.", graph.nodes.size(),
                              kMostFileNodes),
                  "Export the rig again.");
  }
  double bytes = 0;
  for (const CostNode& node : graph.nodes) bytes += costs::kBytesPerNode + node.bytes;
  job.memory.charge(bytes, "the graph and its nodes' buffers");
  if (job.options.replay.collapse_cycles) costs::collapse_cycles(graph);
  try {
    return replay_rig(std::move(graph));
  } catch (const GraphError& error) {
    if (std::string_view(error.what()).find("has a cycle") == kNone) throw;
    throw BadFile(error.what(), "Or add --collapse-cycles to run each cycle as a serial unit.");
  }
}

}  // namespace

bool is_cost_graph(std::string_view bytes) {
  return holds(bytes, [](std::string_view text) {
    return after_key(text, "format").starts_with(fmt::format("\"{}\"", costs::kGraphFormat));
  });
}

Rig import_cost_graph(const ImportJob& job) {
  return finish(costs::read_cost_graph_json(as_utf8(job.bytes), job.memory), job);
}

bool is_dot(std::string_view bytes) {
  return holds(bytes, [](std::string_view text) {
    const std::string word = first_word(text);
    return word == "digraph" || word == "graph" || word == "strict";
  });
}

Rig import_dot(const ImportJob& job) {
  const Isolation isolation = isolation_for("Graphviz", job.bytes.size(), job.options.memory_bytes);
  const std::string answer = run_isolated(isolation, [&] {
    CostGraph read = costs::read_dot(as_utf8(job.bytes), job.options.replay.reverse_edges);
    Packer packer;
    transfer(read, packer);
    return std::move(packer.bytes);
  });
  CostGraph graph;
  Unpacker unpacker(answer);
  transfer(graph, unpacker);
  return finish(std::move(graph), job);
}

bool is_maya(std::string_view bytes) {
  return holds(bytes, [](std::string_view text) {
    const std::string word = first_word(text);
    return text.starts_with("//Maya ASCII") || word == "requires" || word == "createnode" ||
           is_maya_evaluation_graph(text);
  });
}

Rig import_maya(const ImportJob& job) {
  const std::string text = as_utf8(job.bytes);
  return finish(is_maya_evaluation_graph(text) ? costs::read_maya_evaluation_graph(text, job.memory)
                                               : costs::read_maya_ascii(text, job.memory),
                job);
}

}  // namespace rigscale
