// The model that a converter process hands back, which holds whatever numbers the file did.
#include "rigs/import/model/conversion.h"
#include "tests/fuzz/harness.h"

namespace rigscale::fuzz {

void fuzz_one(std::string_view bytes, MemoryBudget& memory) {
  asset::Conversion conversion = asset::read_conversion(bytes);
  conversion.model.warnings = conversion.omissions.warnings();
  play(asset::build_rig(std::move(conversion.model), {}, memory));
}

}  // namespace rigscale::fuzz
