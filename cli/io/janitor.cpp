#include "cli/io/janitor.h"

#include <sys/prctl.h>

#include <thread>

namespace rigscale::cli {
namespace {

void clean_up_after(probes::LineChannel& parent, const std::filesystem::path& folder) {
  using namespace std::chrono_literals;
  prctl(PR_SET_PDEATHSIG, 0);
  prctl(PR_SET_NAME, "janitor");  // `killall -9 rigscale` must not end it too
  parent.send("ready");
  while (!parent.closed()) parent.receive(1h);
  // The parent's other children die with it, but may write for a moment yet.
  for (int pass = 0; pass < 3; ++pass) {
    std::this_thread::sleep_for(100ms);
    std::error_code unused;
    std::filesystem::remove_all(folder, unused);
  }
}

}  // namespace

Janitor::Janitor(const std::filesystem::path& folder)
    : process_([&](probes::LineChannel& parent) { clean_up_after(parent, folder); }) {
  process_.channel().receive(std::chrono::seconds(5));
}

}  // namespace rigscale::cli
