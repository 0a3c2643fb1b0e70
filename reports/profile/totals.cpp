// Sums over a profile's nodes and slices.
#include <algorithm>
#include <numeric>

#include "reports/profile/profile.h"

namespace rigscale::reports {
namespace {

void add_up_groups(Profile& profile, std::vector<Profile::Group>& groups,
                   std::uint32_t Profile::Node::*group) {
  const auto group_of = [&](std::uint32_t node) -> Profile::Group& {
    return groups[profile.nodes[node].*group];
  };
  for (const Profile::Node& node : profile.nodes) {
    ++groups[node.*group].nodes;
    groups[node.*group].work_ms += profile.characters * node.alone_us / 1000;
  }
  for (const Profile::Step& step : profile.critical_path)
    group_of(step.node).critical_ms += step.ms;
  for (const Profile::Slice& slice : profile.slices) {
    if (slice.kind == Profile::SliceKind::lock) continue;
    group_of(slice.node).traced_ms += slice.work_us / 1000.0;
    group_of(slice.node).waited_ms += slice.waited_us / 1000.0;
  }

  std::vector<std::uint32_t> order(groups.size()), rank(groups.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](auto each) { return groups[each].work_ms; });
  std::vector<Profile::Group> sorted;
  for (const auto place : order) {
    rank[place] = sorted.size();
    sorted.push_back(std::move(groups[place]));
    sorted.back().traced_ms = std::max(sorted.back().traced_ms, 0.0);
  }
  groups = std::move(sorted);
  for (Profile::Node& node : profile.nodes) node.*group = rank[node.*group];
}

}  // namespace

void add_up(Profile& profile) {
  add_up_groups(profile, profile.parts, &Profile::Node::part);
  add_up_groups(profile, profile.types, &Profile::Node::type);
}

double concurrency(const Profile& profile) {
  double busy_ns = 0;
  for (const Profile::Slice& slice : profile.slices) {
    if (slice.kind == Profile::SliceKind::lock) continue;
    busy_ns += static_cast<double>(slice.end_ns - slice.begin_ns) - 1000.0 * slice.stalled_us;
  }
  return profile.traced_frame_ms > 0 ? std::max(busy_ns, 0.0) / 1e6 / profile.traced_frame_ms : 0;
}

}  // namespace rigscale::reports
