// `rigscale farm`: runs one command on many nodes through Slurm, and gives one report.
#include <fmt/chrono.h>

#include <algorithm>
#include <csignal>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/farm/jobs.h"
#include "cli/farm/saved_farm.h"
#include "cli/io/output_file.h"
#include "cli/io/stopwatch.h"
#include "cli/study/interrupt.h"
#include "reports/farm/views.h"
#include "reports/text/escape.h"
#include "reports/text/figures.h"

namespace rigscale::cli {
namespace {

namespace fs = std::filesystem;

// Where -o keeps the result: one file, or a folder with a file for each node as well.
class FarmStore {
 public:
  FarmStore(const Arguments& arguments, const std::vector<fs::path>& inputs) : inputs_(inputs) {
    const fs::path path = arguments.text("--output").value_or("");
    std::error_code unused;
    const bool is_file =
        !is_directory(path, unused) && (path.extension() == ".json" || is_stream(path));
    if (path.empty() || is_file) {
      file_ = path;
      return;
    }
    file_ = path / farm::kFarmFile;
    nodes_ = path / "nodes";
  }

  // Makes the folder, where the reports may go too.
  void prepare(const Arguments& arguments, const std::vector<farm::Target>& targets) const {
    if (file_.empty()) return;
    std::error_code error;
    if (!nodes_.empty()) fs::create_directories(nodes_, error);
    if (error) {
      throw std::invalid_argument(fmt::format(
          "-o: the folder {} cannot be made: {}.\nName another, or a file that ends in .json.",
          nodes_.parent_path().string(), error.message()));
    }
    std::vector<OutputFile> files{{"-o", file_}};
    for (const char* flag : {"--html", "--markdown", "--csv"}) {
      if (const auto path = arguments.text(flag)) files.push_back({flag, *path});
    }
    check_outputs(files, inputs_, arguments.json());
    if (nodes_.empty()) return;
    for (const farm::Target& target : targets)
      check_outputs({{"-o", node_file(target.name)}}, inputs_);
    warn_of_other_nodes(targets);
  }

  // A file from an earlier run must not pass for this one's. A full disk costs no other output.
  void save_node(const Json& entry) const {
    if (nodes_.empty()) return;
    const fs::path file = node_file(entry["name"]);
    std::error_code unused;
    fs::remove(file, unused);
    try {
      if (!entry["result"].is_null()) write_file(file, json_text(entry["result"]));
    } catch (const std::invalid_argument& error) {
      print_warning(error.what());
    }
  }

  void save(const Json& document) const {
    if (file_.empty()) return;
    write_file(file_, json_text(document));
    if (!is_stream(file_)) print_status("Wrote " + file_.string());
  }

  bool takes_standard_output() const { return !file_.empty() && is_standard_output(file_); }

 private:
  // They are kept, since a run of only the nodes that failed must not cost the others' results.
  void warn_of_other_nodes(const std::vector<farm::Target>& targets) const {
    std::set<std::string> others;
    std::error_code unused;
    for (const fs::path& file : fs::directory_iterator(nodes_, unused)) {
      if (file.extension() == ".json") others.insert(file.stem());
    }
    for (const farm::Target& target : targets) others.erase(target.name);
    if (others.empty()) return;
    print_warning(fmt::format(
        "{} has results of an earlier run, which are left out of this one: {}.", nodes_.string(),
        reports::listed(std::vector(others.begin(), others.end()), 8)));
  }

  fs::path node_file(const std::string& name) const { return nodes_ / (name + ".json"); }

  std::vector<fs::path> inputs_;
  fs::path file_, nodes_;
};

// Any word of the command may name a file that the nodes read.
std::vector<fs::path> possible_inputs(const farm::Request& request) {
  std::vector<fs::path> files{"/proc/self/exe", request.executable};
  for (const std::string& word : request.command) {
    const std::string name = word.starts_with("--") ? word.substr(word.find('=') + 1) : word;
    std::error_code unused;
    if (fs::is_regular_file(name, unused)) files.emplace_back(name);
  }
  return files;
}

ExitStatus conclude_farm(const Arguments& arguments, const reports::farm::Farm& farm) {
  using reports::farm::Node;
  if (interrupted()) {
    print_error(
        "interrupted. The farm's jobs are cancelled, and finished nodes are in the result.");
    return kInterrupted;
  }
  if (std::ranges::none_of(farm.nodes, &Node::done)) {
    // What every node that ran refuses is the command's fault.
    const auto ran = std::ranges::find_if(
        farm.nodes, [](const Node& node) { return node.exit_status.has_value(); });
    const bool refused =
        ran != farm.nodes.end() && std::ranges::all_of(farm.nodes, [](const Node& node) {
          return node.exit_status.value_or(kBadInput) == kBadInput;
        });
    const Node& quoted = ran != farm.nodes.end() ? *ran : farm.nodes.front();
    print_error(fmt::format("no node gave a result.\n{}: {}", quoted.name, quoted.reason));
    return refused ? kBadInput : kNoVerdict;
  }
  const std::string verdict = reports::farm::verdict(farm);
  const bool flawless =
      std::ranges::all_of(farm.nodes, &Node::done) && reports::farm::outliers(farm).empty();
  if (verdict == "fail" || (arguments.has("--strict") && !flawless)) return kNegativeVerdict;
  return verdict == "pass" ? kDone : kNoVerdict;
}

ExitStatus run_farm(const Arguments& typed) {
  const farm::Request request = farm::read_request(typed);
  Arguments arguments = typed;
  if (request.json) arguments.options["--json"] = {"true"};
  const std::vector<fs::path> inputs = possible_inputs(request);
  std::signal(SIGCHLD, SIG_DFL);
  const std::vector<farm::Target> targets = farm::find_targets(request);
  const FarmStore store(arguments, inputs);
  store.prepare(arguments, targets);
  const Outputs outputs(arguments, {"--html", "--markdown", "--csv"}, inputs);

  Json document{{"format", "rigscale-farm"},
                {"version", 1},
                {"command", arguments.command_line},
                {"node_command", request.command},
                {"allocation", request.allocation.empty() ? Json() : Json(request.allocation)},
                {"started", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))}};
  catch_interrupts();
  print_status(fmt::format("Running `{}` on {}.", reports::shell_quote(request.command),
                           reports::counted(targets.size(), "node")));
  const Stopwatch stopwatch;
  std::size_t ended = 0;
  Json nodes = farm::run_jobs(request, targets, [&](const Json& entry) {
    store.save_node(entry);
    print_status(fmt::format("[{}/{}] {}: {}", ++ended, targets.size(),
                             entry["name"].get<std::string>(), entry["status"].get<std::string>()));
  });
  document["elapsed_s"] = stopwatch.seconds();
  document["complete"] = !interrupted();
  document["nodes"] = std::move(nodes);

  const nlohmann::json plain = document;
  const std::string source = "the farm";
  const reports::farm::Farm result = reports::farm::parse_farm(plain, source);
  farm::add_summary(result, document);
  // One output that fails must not cost the others: the figures took a farm to make.
  const std::function<void()> deliveries[] = {
      [&] { store.save(document); }, [&] { farm::write_reports(result, outputs); },
      [&] {
        if (arguments.json()) print_json(document);
        if (outputs.text_wanted() && !store.takes_standard_output()) print_text(farm_text(result));
      }};
  std::vector<std::string> failures;
  for (const std::function<void()>& deliver : deliveries) {
    try {
      deliver();
    } catch (const std::invalid_argument& error) {
      failures.emplace_back(error.what());
    }
  }
  if (!failures.empty()) throw std::invalid_argument(reports::joined(failures, "\n"));
  return conclude_farm(arguments, result);
}

}  // namespace

Command farm_command() {
  std::vector<Option> options{
      {"-o,--output", "DIR", "Save farm.json and nodes/NAME.json here; or all in one FILE.json"},
      {"--html", "FILE", "Write one offline page"},
      {"--markdown", "FILE", "Write the findings and tables"},
      {"--csv", "FILE", "Write the figures of all nodes"},
      {"--strict", "", "Exit 1 if a node gives no result or is an outlier"}};
  for (const Option& option : farm::request_options()) options.push_back(option);
  return {
      .name = "farm",
      .summary = "Run sweep, play, machine or audit on many nodes through Slurm",
      .operands = {"COMMAND", "After `--`: what each node runs, such as sweep hero", true, false},
      .options = options,
      .examples = {"rigscale farm --nodes 'n[1-8]' -o rack --html rack.html -- sweep hero "
                   "--threads 1,max",
                   "rigscale farm --partition render -- audit --policy render-node",
                   "rigscale farm --nodes 4 --account fx --time 10 -- machine --measure"},
      .run = run_farm};
}

}  // namespace rigscale::cli
