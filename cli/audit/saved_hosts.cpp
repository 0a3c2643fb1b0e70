#include "cli/audit/saved_hosts.h"

#include <fmt/format.h>

#include <deque>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "cli/machine/outputs.h"
#include "reports/audit/views.h"
#include "reports/machine/views.h"
#include "reports/result/json_file.h"

namespace rigscale::cli {
namespace {

constexpr const char* kHostRemedy =
    "Give files that were all saved by `rigscale audit -o`, or all by `rigscale machine -o`.";

struct HostFile {
  std::string path;
  nlohmann::json document;
};

bool has_format(const nlohmann::json& document, const char* format) {
  return document.is_object() && document.contains("format") && document["format"] == format;
}

void refuse_flags(const Arguments& arguments, std::initializer_list<const char*> flags,
                  const char* what) {
  for (const char* flag : flags) {
    if (!arguments.has(flag)) continue;
    throw std::invalid_argument(fmt::format("{} does not apply to {}.\nLeave it out.", flag, what));
  }
}

Json fleet_json(std::span<const reports::audit::Audit> audits,
                const std::vector<std::string>& warnings) {
  Json json{{"format", "rigscale-fleet"}, {"version", 1}, {"groups", Json::array()}};
  for (const reports::audit::Group& group : reports::audit::group_hosts(audits)) {
    Json hosts = Json::array(), differences = Json::array();
    for (const reports::audit::Audit* host : group.hosts) hosts.push_back(host->name);
    for (const auto& [id, value, usual] : group.differences) {
      differences.push_back({{"id", id}, {"value", value}, {"usual", usual}});
    }
    json["groups"].push_back(
        {{"hosts", hosts}, {"verdict", group_verdict(group)}, {"differences", differences}});
  }
  json["warnings"] = warnings;
  return json;
}

bool writes_files(const Arguments& arguments) {
  return !named_files(arguments, {"--html", "--csv", "--markdown", "--junit"}).empty();
}

void report_machines(const Arguments& arguments, const Outputs& outputs,
                     const std::vector<reports::Field>& machines) {
  refuse_flags(arguments, {"--csv", "--junit", "--json"}, "a saved machine");
  const auto each = [&](std::string (*render)(const reports::Field&)) {
    std::string text;
    for (const reports::Field& machine : machines)
      text += (text.empty() ? "" : "\n") + render(machine);
    return text;
  };
  outputs.write("--html", [&] { return reports::machine_html(machines); });
  outputs.write("--markdown", [&] { return each(reports::machine_markdown); });
  if (!writes_files(arguments)) print_text(each(reports::machine_text));
}

}  // namespace

bool is_host_json(const nlohmann::json& document) {
  return has_format(document, "rigscale-audit") || has_format(document, "rigscale-machine");
}

bool are_hosts(const std::vector<std::filesystem::path>& files) {
  bool found = false;
  for (const std::filesystem::path& file : files) {
    try {
      const nlohmann::json document = reports::read_json_file(file, "");
      if (has_format(document, "rigscale-sweep") || has_format(document, "rigscale-gate") ||
          document.contains("benchmarks")) {
        return false;
      }
      found |= is_host_json(document);
    } catch (const std::invalid_argument&) {
      continue;  // whichever report follows says so
    }
  }
  return found;
}

ExitStatus report_hosts(const Arguments& arguments, const std::vector<std::filesystem::path>& files,
                        const nlohmann::json* first) {
  refuse_flags(arguments, {"--benchmark-json", "--by", "--min-change"}, "audits and machines");
  const Outputs outputs(arguments, {"--html", "--csv", "--markdown", "--junit"}, files);
  std::deque<HostFile> saved;  // fields refer into it
  std::vector<reports::audit::Audit> audits;
  std::vector<reports::Field> machines;
  std::vector<std::string> warnings, machine_files;
  for (const std::filesystem::path& file : files) {
    try {
      const bool given = first != nullptr && saved.empty();
      saved.push_back({file, given ? *first : reports::read_json_file(file, kHostRemedy)});
      const reports::Field root(saved.back().document, saved.back().path, kHostRemedy);
      if (has_format(saved.back().document, "rigscale-machine")) {
        if (root["version"].number() != 1.0) root["version"].reject("1");
        machines.push_back(root);
        machine_files.push_back(file);
      } else {
        audits.push_back(reports::audit::parse_audit(root, file.stem()));
      }
    } catch (const std::invalid_argument& error) {
      if (first != nullptr) throw;
      const std::string message = error.what();
      warnings.push_back("left out " + message.substr(0, message.find('\n')));
    }
  }
  if (!audits.empty()) {
    for (const std::string& file : machine_files) {
      warnings.push_back(fmt::format("left out {}: `audit --machine` makes an audit of it.", file));
    }
  }
  for (const std::string& warning : warnings) print_warning(warning);
  if (audits.empty() && machines.empty()) {
    throw std::invalid_argument(
        fmt::format("{}: no audit can be read.\n{}", arguments.operands[0], kHostRemedy));
  }
  if (audits.empty()) {
    report_machines(arguments, outputs, machines);
    return kDone;
  }
  outputs.write("--html", [&] { return reports::audit::fleet_html(audits); });
  outputs.write("--csv", [&] { return reports::audit::fleet_csv(audits); });
  outputs.write("--markdown", [&] { return reports::audit::fleet_markdown(audits); });
  outputs.write("--junit", [&] { return reports::audit::audits_junit(audits); });
  if (arguments.json()) {
    print_json(fleet_json(audits, warnings));
  } else if (!writes_files(arguments)) {
    print_text(reports::audit::fleet_text(audits));
  }
  return kDone;
}

}  // namespace rigscale::cli
