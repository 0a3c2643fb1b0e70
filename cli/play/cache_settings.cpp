#include "cli/play/cache_settings.h"

#include "cli/io/numbers.h"
#include "engine/fill/address.h"
#include "probes/system/text.h"

namespace rigscale::cli {

CacheSettings read_cache_settings(const PlayOptions& options) {
  constexpr double kLeastBytes = 1 << 10, kMostBytes = 0x1p46;
  CacheSettings settings;
  for (const auto& [flag, text] : options) {
    const auto bytes = [&] {
      return static_cast<std::uint64_t>(parse_bytes(flag, text, kLeastBytes, kMostBytes));
    };
    if (flag == "--cache-memory") settings.memory_bytes = bytes();
    if (flag == "--cache-disk") settings.disk_bytes = bytes();
    if (flag == "--cache-dir") settings.folder = text;
    if (flag == "--queue") settings.queue = fill::parse_address(flag, text).url();
    if (flag == "--queue-memory") settings.queue_bytes = bytes();
    if (flag == "--link") settings.link_gbit_s = parse_number(flag, text, 0.001, 1e5);
    if (flag == "--head-start") {
      const std::string number = probes::trimmed(text.substr(0, text.find_last_not_of("msh") + 1));
      settings.head_start_s = probes::to_number(number) == 0 ? 0 : parse_duration(flag, text);
    }
  }
  return settings;
}

}  // namespace rigscale::cli
