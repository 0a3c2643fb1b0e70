#include "cli/study/child/stage.h"

namespace rigscale::cli {

Stage::Stage(const RunSetup& setup, std::function<void(int slot)> on_join)
    : pool_({.threads = setup.threads, .on_join = std::move(on_join)}),
      scene_(pool_, setup.scene) {}

void Stage::populate(const Cast& cast, int copies) {
  for (const Role& role : cast.roles) {
    for (int copy = 0; copy < copies; ++copy) {
      Instance& instance = scene_.add(role.program);
      for (std::size_t output : role.hidden_outputs) instance.set_visible(output, false);
      characters_.push_back({&role, &instance, copy});
    }
  }
}

}  // namespace rigscale::cli
