#include "cli/io/output_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <stdexcept>

#include "cli/io/console.h"
#include "probes/system/descriptor.h"

namespace rigscale::cli {
namespace {

namespace fs = std::filesystem;

bool names_a_descriptor(const fs::path& path) {
  return path.native().starts_with("/dev/fd/") ||
         (path.native().starts_with("/proc/") && path.parent_path().filename() == "fd");
}

// Where the file is or will be. Unlike fs::canonical, this follows a link to a missing file.
fs::path follow_links(fs::path path) {
  constexpr int kMostLinks = 40;
  for (int i = 0; i < kMostLinks && !names_a_descriptor(path); ++i) {
    std::error_code error;
    const fs::path next = fs::read_symlink(path, error);
    if (error) break;
    path = path.parent_path() / next;
  }
  return path;
}

bool same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;
  if (fs::equivalent(a, b, error)) return true;
  const auto full_name = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(follow_links(path), error), error);
  };
  return full_name(a) == full_name(b) && !error;
}

[[noreturn]] void fail(const std::string& place, int error) {
  const char* remedy = error == ENOENT   ? "Create its folder, or choose another path."
                       : error == EISDIR ? "Name a file inside it."
                       : error == ENOSPC ? "Free some space, or choose another path."
                                         : "Choose another path.";
  throw std::invalid_argument(
      fmt::format("{}: cannot be written: {}.\n{}", place, std::strerror(error), remedy));
}

// A new file beside `target`, removed unless it is moved into place. Signals wait while it exists,
// so that Ctrl-C leaves nothing behind.
class Draft {
 public:
  explicit Draft(const fs::path& target)
      : target_(target), path_(target.parent_path() / fmt::format(".rigscale-{}.tmp", getpid())) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &signals_);
    ::unlink(path_.c_str());
    file_ =
        probes::Descriptor(::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  }
  ~Draft() {
    ::unlink(path_.c_str());
    pthread_sigmask(SIG_SETMASK, &signals_, nullptr);
  }

  // Each of these leaves the cause of a failure in errno.
  bool write(std::string_view content) const { return file_ && write_all(file_.get(), content); }
  bool move_into_place() const {
    struct stat old {};
    if (::stat(target_.c_str(), &old) == 0) ::fchmod(file_.get(), old.st_mode & 0777);
    return (::fsync(file_.get()) == 0 || errno == EINVAL) &&
           ::rename(path_.c_str(), target_.c_str()) == 0;
  }

 private:
  fs::path target_, path_;
  probes::Descriptor file_;
  sigset_t signals_{};
};

void check_writable(const std::string& place, const fs::path& path) {
  if (is_standard_output(path)) return;
  std::error_code unused;
  if (fs::is_directory(path, unused) || !path.has_filename()) fail(place, EISDIR);
  if (::access(path.c_str(), W_OK) != 0 && errno != ENOENT) fail(place, errno);
  if (is_stream(path)) {
    if (same_file(path, "/dev/full")) fail(place, ENOSPC);
    return;
  }
  const Draft draft(follow_links(path));
  if (!draft.write("\n")) fail(place, errno);
}

}  // namespace

bool write_all(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = ::write(descriptor, content.data(), content.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) content.remove_prefix(written);
  }
  return true;
}

bool is_standard_output(const fs::path& path) {
  const fs::path target = follow_links(path);
  return path == "-" || (names_a_descriptor(target) && target.filename() == "1");
}

bool is_stream(const fs::path& path) {
  std::error_code unused;
  return path == "-" || names_a_descriptor(follow_links(path)) || fs::is_other(path, unused);
}

void check_outputs(const std::vector<OutputFile>& outputs, const std::vector<fs::path>& inputs,
                   bool json) {
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    const std::string place = output->flag + " " + output->path.string();
    const auto refuse = [&](const std::string& problem) {
      throw std::invalid_argument(fmt::format("{}: {}.\nChoose another path.", place, problem));
    };
    if (json && is_standard_output(output->path)) refuse("--json already uses standard output");
    if (!is_stream(output->path)) {
      for (const fs::path& input : inputs) {
        if (same_file(output->path, input)) refuse("would overwrite the input " + input.string());
      }
      for (auto earlier = outputs.begin(); earlier != output; ++earlier) {
        if (same_file(output->path, earlier->path)) refuse(earlier->flag + " writes the same file");
      }
    }
    check_writable(place, output->path);
  }
}

void write_file(const fs::path& path, std::string_view content) {
  if (is_standard_output(path)) return print_text(content);
  if (is_stream(path)) {
    const probes::Descriptor stream(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!stream || !write_all(stream.get(), content)) fail(path.string(), errno);
    return;
  }
  const Draft draft(follow_links(path));
  if (!draft.write(content) || !draft.move_into_place()) fail(path.string(), errno);
}

}  // namespace rigscale::cli
