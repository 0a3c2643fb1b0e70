// The options of `play` that are not axes, as the parent hands them to each run in Content::play.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "cli/study/protocol.h"

namespace rigscale::cli {

// By flag. They go on the child's command line, so they must hold no secret.
using PlayOptions = std::map<std::string, std::string>;

// A private folder that lasts for the whole sweep.
inline constexpr const char* kScratchOption = "--scratch";

inline std::optional<std::string> play_option(const Content& content, const std::string& flag) {
  if (!content.play || !content.play->contains(flag)) return std::nullopt;
  return content.play->at(flag);
}

}  // namespace rigscale::cli
