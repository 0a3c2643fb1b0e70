// Says in a few words what a rig's times are times of.
#pragma once

#include <string>
#include <string_view>

namespace rigscale::reports {

// "stand-in, 40% of its time assumed". `kind` and the shares are those of a result's `work`.
std::string work_text(std::string_view kind, double assumed_share, double apportioned_share);

}  // namespace rigscale::reports
