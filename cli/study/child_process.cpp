#include "cli/study/child_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <system_error>

#include "cli/io/output_file.h"
#include "cli/io/stopwatch.h"
#include "cli/study/interrupt.h"
#include "probes/system/descriptor.h"
#include "probes/system/text.h"

namespace rigscale::cli {
// Named, because Conversation::State holds its types.
inline namespace spawning {

using probes::Descriptor;

constexpr int kTickMs = 250;
constexpr double kTickSeconds = kTickMs / 1000.0;

[[noreturn]] void cannot_start() {
  throw std::system_error(errno, std::generic_category(), "cannot start a child process");
}

// Moved above the child's own descriptors, so that putting one in place never closes another.
Descriptor out_of_the_way(int descriptor) {
  const Descriptor original(descriptor);
  Descriptor moved(original ? fcntl(descriptor, F_DUPFD_CLOEXEC, kReportDescriptor + 1) : -1);
  if (!moved) cannot_start();
  return moved;
}

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) cannot_start();
    reader = out_of_the_way(ends[0]);
    writer = out_of_the_way(ends[1]);
    fcntl(reader.get(), F_SETFL, O_NONBLOCK);
  }

  // Appends what is waiting, and closes the reader once the other end is closed.
  bool read_into(std::string& text) {
    std::array<char, 65536> buffer;
    const ssize_t count = ::read(reader.get(), buffer.data(), buffer.size());
    if (count == 0) reader = {};
    if (count > 0) text.append(buffer.data(), count);
    return count > 0;
  }

  Descriptor reader, writer;
};

Descriptor file_holding(const std::string& text) {
  Descriptor file = out_of_the_way(memfd_create("rigscale-request", MFD_CLOEXEC));
  if (!write_all(file.get(), text) || lseek(file.get(), 0, SEEK_SET) != 0) cannot_start();
  return file;
}

std::vector<char*> c_strings(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  for (std::size_t i = 0; i < texts.size(); ++i) pointers[i] = texts[i].data();
  return pointers;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!changes.contains(std::string(*entry, std::strcspn(*entry, "=")))) {
      entries.emplace_back(*entry);
    }
  }
  for (const auto& [name, value] : changes) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

// A socket, unlike a pipe, can be written without SIGPIPE when the child has gone.
std::pair<Descriptor, Descriptor> socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) cannot_start();
  return {out_of_the_way(ends[0]), out_of_the_way(ends[1])};
}

class Child {
 public:
  // With `own_group`, signals reach whatever the child starts too, as when it is a wrapper script.
  Child(std::vector<std::string> words, const Descriptor& input, const ChildOptions& options,
        bool own_group)
      : own_group_(own_group) {
    words.insert(words.begin(), "rigscale");
    std::vector<std::string> environment = environment_with(options.environment);
    const std::vector<char*> argv = c_strings(words), envp = c_strings(environment);
    const pid_t parent = getpid();

    pid_ = fork();
    if (pid_ < 0) cannot_start();
    // Both sides do it, since either may run first.
    if (own_group) setpgid(pid_, 0);
    if (pid_ == 0) {
      // The parent may have died before the request for a signal was made.
      if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) _exit(1);
      dup2(input.get(), STDIN_FILENO);
      dup2(output_.writer.get(), STDOUT_FILENO);
      dup2(output_.writer.get(), STDERR_FILENO);
      dup2(reports_.writer.get(), kReportDescriptor);
      execve(options.executable.c_str(), argv.data(), envp.data());
      write_all(STDERR_FILENO, std::strerror(errno));
      _exit(127);
    }
    output_.writer = {};
    reports_.writer = {};
  }
  ~Child() { end(); }

  bool running() const { return static_cast<bool>(reports_.reader); }

  // Waits for one tick at most, and says whether the child gave a sign of life.
  bool listen() {
    std::array<pollfd, 2> ends{{{reports_.reader.get(), POLLIN}, {output_.reader.get(), POLLIN}}};
    poll(ends.data(), ends.size(), kTickMs);
    constexpr std::size_t kOutputKept = 400;
    output_.read_into(printed_);
    if (printed_.size() > kOutputKept) printed_.erase(0, printed_.size() - kOutputKept);
    return reports_.read_into(reported_);
  }

  void signal(int number) const {
    if (pid_ > 0) kill(own_group_ ? -pid_ : pid_, number);
  }

  // Gives the wait status. A child that has closed its descriptors is already past being killed.
  int end() {
    int status = 0;
    if (pid_ <= 0) return status;
    signal(SIGKILL);
    while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) continue;
    pid_ = 0;
    return status;
  }

  // The last whole line that is not empty.
  std::string last_report() const {
    const std::size_t newline = reported_.rfind('\n');
    if (newline == std::string::npos) return "";
    const std::string lines = probes::trimmed(std::string_view(reported_).substr(0, newline));
    return lines.substr(lines.rfind('\n') + 1);
  }
  // Removes and gives the first whole line that is not empty.
  std::optional<std::string> take_line() {
    reported_.erase(0, reported_.find_first_not_of('\n'));
    const std::size_t newline = reported_.find('\n');
    if (newline == std::string::npos) return std::nullopt;
    std::string line = reported_.substr(0, newline);
    reported_.erase(0, newline + 1);
    return line;
  }
  bool has_reported() const { return reported_.find('{') != std::string::npos; }
  const std::string& printed() const { return printed_; }

 private:
  Pipe reports_, output_;
  std::string reported_, printed_;
  pid_t pid_ = 0;
  bool own_group_;
};

// Returns the seconds of silence after which it gave up, or 0.
double wait_for(Child& child, const ChildOptions& options) {
  const Stopwatch age;
  double patience_s = options.patience_s, silent_s = 0;
  bool reported = false;
  while (child.running() && !interrupted()) {
    const Stopwatch waiting;
    const bool alive = child.listen();
    // A longer wait means that this process was suspended, and its child with it.
    silent_s = alive ? 0 : silent_s + std::min(waiting.seconds(), 2 * kTickSeconds);
    if (silent_s > patience_s) return patience_s;
    // An early report shows how long the child's steps take.
    if (!reported && child.has_reported()) {
      reported = true;
      patience_s = std::min(patience_s, patience_for(age.seconds()));
    }
    if (options.on_tick) options.on_tick();
  }
  return 0;
}

std::string describe_ending(int status, double hung_s) {
  if (hung_s > 0) {
    return fmt::format(
        "the run made no progress for {:.3g} s and was stopped. If it is only slow, raise "
        "--timeout.",
        hung_s);
  }
  if (!WIFSIGNALED(status)) {
    return fmt::format("the run exited with status {} and no result.", WEXITSTATUS(status));
  }
  const int signal = WTERMSIG(status);
  return fmt::format("the run was ended by signal {} ({}){}.", signal, strsignal(signal),
                     signal == SIGKILL ? ", which is also how the kernel frees memory" : "");
}

std::string describe_failure(const Child& child, int status, double hung_s) {
  const std::vector<std::string> printed = probes::words(child.printed());
  return describe_ending(status, hung_s) +
         (printed.empty() ? "" : fmt::format(" It printed: {}", fmt::join(printed, " ")));
}

}  // namespace spawning

double patience_for(double expected_s) {
  // A run may be many times slower than planned for: scalar code, a poor scheduler, a busy machine.
  constexpr double kLeastSeconds = 30, kSlowdown = 20;
  return kLeastSeconds + kSlowdown * expected_s;
}

RunReport run_in_child(const RunRequest& request, const ChildOptions& options) {
  RunReport report;
  try {
    Child child(child_arguments(request.content), file_holding(write_request(request)), options,
                false);
    const double hung_s = wait_for(child, options);
    const int status = child.end();
    const std::string line = child.last_report();
    if (!line.empty()) report = read_report(line);
    const bool answered = report.run || report.description || !report.reason.empty();
    if (answered && WIFEXITED(status) && WEXITSTATUS(status) == 0) return report;
    report.reason = describe_failure(child, status, hung_s);
  } catch (const std::runtime_error& error) {
    report.reason = error.what();
  }
  report.status = RunReport::Status::kFailed;
  report.run.reset();
  return report;
}

struct Conversation::State {
  State(const std::vector<std::string>& words, ChildOptions given)
      : options(std::move(given)), child(words, std::exchange(ends.second, {}), options, true) {}

  ChildOptions options;
  std::pair<Descriptor, Descriptor> ends = socket_pair();
  Child child;
};

Conversation::Conversation(const std::vector<std::string>& words, ChildOptions options)
    : state_(std::make_unique<State>(words, std::move(options))) {}

Conversation::~Conversation() = default;

void Conversation::say(const std::string& line) {
  const std::string text = line + "\n";
  state_->child.signal(SIGCONT);
  // Lines are far shorter than the socket's buffer. A child that has gone shows in hear().
  send(state_->ends.first.get(), text.data(), text.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

std::string Conversation::hear(double patience_s) {
  Child& child = state_->child;
  for (double silent_s = 0;;) {
    if (std::optional<std::string> line = child.take_line()) return std::move(*line);
    if (!child.running() || interrupted() || silent_s > patience_s) {
      const int status = child.end();
      throw std::runtime_error(
          describe_failure(child, status, silent_s > patience_s ? patience_s : 0));
    }
    const Stopwatch waiting;
    silent_s = child.listen() ? 0 : silent_s + std::min(waiting.seconds(), 2 * kTickSeconds);
    if (state_->options.on_tick) state_->options.on_tick();
  }
}

void Conversation::freeze() { state_->child.signal(SIGSTOP); }

}  // namespace rigscale::cli
