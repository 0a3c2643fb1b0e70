#include "engine/trace/node_times.h"

#include <algorithm>

#include "engine/trace/occupancy.h"

namespace rigscale {
namespace {

struct Entry {
  const Span* span;
  double idle_us;
};

NodeTimes times_of(const Program& program, std::span<const Entry> entries, double frames,
                   double stalls_as_work) {
  const std::vector<double> zeros(program.nodes.size());
  NodeTimes times{zeros, zeros, zeros};
  NodeFlags ran(zeros.size());
  for (const auto& [span, idle_us] : entries) {
    const double own_us = span->work_us + stalls_as_work * span->stalled_us;
    const double length_us = span->end_us - span->begin_us;
    const double own_share = length_us > 0 ? std::clamp(own_us / length_us, 0.0, 1.0) : 0;
    const bool is_range = span->kind == SpanKind::range;
    double weights = 0;
    for (const auto node : span->nodes) weights += node_weight(program, node);
    for (const auto node : span->nodes) {
      const double share = node_weight(program, node) / weights / frames;
      (is_range ? times.split_us : times.serial_us)[node] += share * own_us;
      if (!is_range) times.waited_us[node] += share * own_share * idle_us;
      ran[node] = 1;
    }
  }
  for (std::uint32_t node = 0; node < ran.size(); ++node) {
    if (ran[node] != 0) times.ran.push_back(node);
  }
  return times;
}

}  // namespace

void visit_node_times(std::span<const TracedFrame> frames, std::span<const Program* const> programs,
                      int threads, double stalls_as_work,
                      const std::function<void(std::uint32_t character, const NodeTimes&)>& visit) {
  std::vector<std::vector<Entry>> by_character(programs.size());
  for (const TracedFrame& frame : frames) {
    const std::vector<double> idle_us =
        threads > 1 ? idle_us_during(frame, threads) : std::vector<double>(frame.spans.size());
    for (std::size_t index = 0; index < frame.spans.size(); ++index) {
      const Span& span = frame.spans[index];
      if (span.kind == SpanKind::lock) continue;
      by_character[span.character].push_back({&span, idle_us[index]});
    }
  }
  for (std::uint32_t character = 0; character < programs.size(); ++character) {
    if (by_character[character].empty()) continue;
    visit(character, times_of(*programs[character], by_character[character],
                              static_cast<double>(frames.size()), stalls_as_work));
  }
}

}  // namespace rigscale
