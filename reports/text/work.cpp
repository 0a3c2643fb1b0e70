#include "reports/text/work.h"

#include "reports/text/figures.h"

namespace rigscale::reports {
namespace {

// Neither a little nor nearly all may round to none or all.
std::string share_text(double share) {
  if (share < 0.01) return "under 1%";
  return share > 0.99 && share < 1 ? "over 99%" : percent(share);
}

}  // namespace

std::string work_text(std::string_view kind, double assumed_share, double apportioned_share) {
  std::string text(kind == "mixed" ? "part real, part stand-in" : kind);
  const std::string whole = kind == "mixed" ? " of the stand-in time" : " of its time";
  if (assumed_share > 0) text += ", " + share_text(assumed_share) + whole + " assumed";
  if (apportioned_share > 0) {
    text += ", " + share_text(apportioned_share) + whole + " apportioned from measured totals";
  }
  return text;
}

}  // namespace rigscale::reports
