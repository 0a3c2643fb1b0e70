#include "cli/study/protocol.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "cli/commands/replay.h"

namespace rigscale::cli {
namespace {

constexpr const char* kRequestFormat = "rigscale-run-request";
constexpr const char* kReportFormat = "rigscale-run-report";
constexpr std::array<std::string_view, 4> kStatusNames{"done", "skipped", "refused", "failed"};

// Each list of fields is written once, and visited by a Writer or a Reader.
struct Writer {
  Json& object;
  template <class T>
  void operator()(const char* name, const T& value) const {
    object[name] = value;
  }
  void operator()(const char* name, const std::optional<double>& value) const {
    object[name] = value ? Json(*value) : Json();
  }
  void operator()(const char* name, const Work& work) const { object[name] = work_json(work); }
};

struct Reader {
  const Json& object;
  bool holds(const char* name) const { return object.contains(name) && !object[name].is_null(); }
  template <class T>
  void operator()(const char* name, T& value) const {
    if (holds(name)) object[name].get_to(value);
  }
  void operator()(const char* name, std::optional<double>& value) const {
    if (holds(name)) value = object[name].get<double>();
  }
  void operator()(const char* name, Work& work) const {
    if (holds(name)) work = read_work(object[name]);
  }
};

void request_fields(auto& request, const auto& field) {
  field("settings", request.settings);
  field("describe_characters", request.describe_characters);
  field("memory_bytes", request.memory_bytes);
  field("cpus", request.cpus);
  field("pinned", request.pinned);
  field("repeat", request.repeat);
  field("events", request.events);
  field("no_core_counters", request.counters.no_core_counters);
  field("no_likwid", request.counters.no_likwid);
  field("likwid_groups", request.counters.likwid_groups);
  field("packages", request.counters.packages);
  field("split_packages", request.counters.split_packages);
  field("frames", request.frames);
  field("seconds", request.seconds);
  field("most_samples", request.most_samples);
  field("traced", request.traced);
  field("core_of_cpu", request.core_of_cpu);
}

void description_fields(auto& description, const auto& field) {
  field("workload", description.workload);
  field("nodes", description.nodes);
  field("edges", description.edges);
  field("vertices", description.vertices);
  field("motion", description.motion);
  field("work", description.work);
  field("outputs", description.outputs);
  field("warnings", description.warnings);
  field("files", description.files);
  field("setup_s", description.setup_s);
  field("frame_s", description.frame_s);
  field("draw_setup_s", description.draw_setup_s);
  field("draw_frame_s", description.draw_frame_s);
}

void run_fields(auto& run, const auto& field) {
  field("started_s", run.started_s);
  field("wall_s", run.wall_s);
  field("frames_timed", run.frames_timed);
  field("workload", run.workload);
  field("checksum", run.checksum);
  field("nodes_evaluated", run.nodes_evaluated);
  field("nodes_excess", run.nodes_excess);
  field("load_ms", run.load_ms);
  field("compile_ms", run.compile_ms);
  field("plan_miss_ms", run.plan_miss_ms);
  field("peak_rss_mb", run.peak_rss_mb);
  field("used", run.used);
}

template <class Function>
auto read_message(const std::string& text, const char* format, const Function& read) {
  try {
    const Json message = Json::parse(text);
    if (message.at("format") != format || message.at("version") != kProtocolVersion) {
      throw std::runtime_error(fmt::format(
          "the other executable speaks {} version {}, and this one {} version {}",
          message["format"].dump(), message.value("version", 0), format, kProtocolVersion));
    }
    return read(message);
  } catch (const Json::exception& error) {
    throw std::runtime_error(fmt::format("malformed {}: {}", format, error.what()));
  }
}

}  // namespace

std::vector<std::string> child_arguments(const Content& content) {
  std::vector<std::string> words{"run-child"};
  if (!content.animation.empty()) words.push_back("--animation=" + content.animation);
  for (const std::string& plugin : content.plugins) words.push_back("--plugin=" + plugin);
  for (const std::string& output : content.hidden) words.push_back("--hide=" + output);
  for (const std::string& word : replay_words(content.replay)) words.push_back(word);
  if (content.play) {
    words.emplace_back("--play");
    for (const auto& [flag, value] : *content.play) {
      words.push_back(fmt::format("--play-option={}={}", flag.substr(2), value));
    }
  }
  words.insert(words.end(), {"--", content.rig});
  return words;
}

std::string write_request(const RunRequest& request) {
  Json message{{"format", kRequestFormat}, {"version", kProtocolVersion}};
  request_fields(request, Writer{message});
  return json_line(message);
}

RunRequest read_request(const std::string& text, Content content) {
  return read_message(text, kRequestFormat, [&](const Json& message) {
    RunRequest request{std::move(content)};
    request_fields(request, Reader{message});
    return request;
  });
}

std::string write_report(const RunReport& report) {
  Json message{{"format", kReportFormat},
               {"version", kProtocolVersion},
               {"status", kStatusNames[static_cast<std::size_t>(report.status)]},
               {"reason", report.reason}};
  if (report.description) description_fields(*report.description, Writer{message["description"]});
  if (report.run) {
    message["run"] = run_details(*report.run);
    message["frames_ms"] = report.run->frames_ms;
  }
  return json_line(message);
}

RunReport read_report(const std::string& text) {
  return read_message(text, kReportFormat, [](const Json& message) {
    RunReport report;
    // A status from a later build counts as the last one, a failure.
    const auto status = std::find(kStatusNames.begin(), kStatusNames.end() - 1,
                                  message.at("status").get<std::string>());
    report.status = static_cast<RunReport::Status>(status - kStatusNames.begin());
    report.reason = message.value("reason", "");
    if (message.contains("description")) {
      description_fields(report.description.emplace(), Reader{message["description"]});
    }
    if (message.contains("run")) report.run = read_run(message["run"], message.at("frames_ms"));
    return report;
  });
}

Json run_details(const Run& run) {
  Json details;
  run_fields(run, Writer{details});
  details["probes"] = *run.probes;
  if (!run.picture.empty()) details["picture"] = run.picture;
  return details;
}

Run read_run(const Json& details, const Json& frames_ms) {
  Run run;
  run_fields(run, Reader{details});
  run.probes = std::make_shared<const Json>(details.value("probes", Json::object()));
  run.picture = details.value("picture", "");
  frames_ms.get_to(run.frames_ms);
  const bool positive =
      std::all_of(run.frames_ms.begin(), run.frames_ms.end(), [](double ms) { return ms > 0; });
  if (run.frames_ms.empty() || !positive || run.checksum.empty()) {
    throw std::runtime_error("a run lacks its frame times or its checksum");
  }
  return run;
}

}  // namespace rigscale::cli
