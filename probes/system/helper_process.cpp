#include "probes/system/helper_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <thread>

namespace rigscale::probes {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int kHelperSocket = 3;
constexpr size_t kLongestLine = 1 << 20;
constexpr auto kTimeToStop = 500ms;

// Leaves the helper with nothing of its parent's: no signal handler, and no descriptor that would
// keep a lock held or a pipe open.
void detach_from(pid_t parent, int socket, int stop_signal) {
  for (int number = 1; number < NSIG; ++number) ::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, stop_signal);
  if (::getppid() != parent) ::_exit(1);

  ::dup2(socket, kHelperSocket);
  const int null = ::open("/dev/null", O_RDWR);
  for (int standard = 0; standard < kHelperSocket; ++standard) ::dup2(null, standard);
  ::closefrom(kHelperSocket + 1);
}

// Leaves the helper unreaped, so that its id cannot pass to another process meanwhile.
bool has_ended(pid_t helper) {
  siginfo_t info{};
  return ::waitid(P_PID, helper, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

}  // namespace

bool LineChannel::send(const std::string& line) {
  const std::string text = line + "\n";
  for (size_t sent = 0; sent < text.size();) {
    const ssize_t size = ::send(socket_.get(), &text[sent], text.size() - sent, MSG_NOSIGNAL);
    if (size < 0 && errno != EINTR) return false;
    if (size > 0) sent += size;
  }
  return true;
}

std::optional<std::string> LineChannel::receive(std::chrono::milliseconds wait) {
  const Clock::time_point deadline = Clock::now() + wait;
  while (!closed_ && pending_.find('\n') == std::string::npos && pending_.size() < kLongestLine) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    pollfd watched{socket_.get(), POLLIN, 0};
    const int ready = ::poll(&watched, 1, static_cast<int>(std::max(left, 0ms).count()));
    if (ready == 0) return std::nullopt;
    char block[4096];
    const ssize_t size = ready < 0 ? -1 : ::read(socket_.get(), block, sizeof block);
    if (size > 0) pending_.append(block, size);
    closed_ = size == 0 || (size < 0 && errno != EINTR);
  }
  if (pending_.empty()) return std::nullopt;
  std::string line = pending_.substr(0, pending_.find('\n'));
  pending_.erase(0, line.size() + 1);
  return line;
}

HelperProcess::HelperProcess(const std::function<void(LineChannel&)>& work, int stop_signal)
    : stop_signal_(stop_signal) {
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot connect to a helper process");
  }
  channel_ = LineChannel(Descriptor(ends[0]));
  const Descriptor helper_end(ends[1]);

  const pid_t parent = ::getpid();
  id_ = ::fork();
  if (id_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (id_ > 0) return;

  detach_from(parent, helper_end.get(), stop_signal);
  try {
    LineChannel to_parent{Descriptor(kHelperSocket)};
    work(to_parent);
  } catch (...) {
    ::_exit(1);  // unwinding further would run the parent's destructors here
  }
  ::_exit(0);
}

HelperProcess::~HelperProcess() {
  ::kill(id_, stop_signal_);
  const Clock::time_point deadline = Clock::now() + kTimeToStop;
  while (stop_signal_ != SIGKILL && !has_ended(id_) && Clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
  ::kill(id_, SIGKILL);
  ::kill(-id_, SIGKILL);  // whatever it started
  TEMP_FAILURE_RETRY(::waitpid(id_, nullptr, 0));
}

}  // namespace rigscale::probes
