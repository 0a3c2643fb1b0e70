#include "rigs/suggest.h"

#include <algorithm>
#include <cctype>
#include <numeric>

namespace rigscale {
namespace {

// Edits that turn one into the other, ignoring case; swapping two neighbours counts as one.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i - 1])) ==
           std::tolower(static_cast<unsigned char>(b[j - 1]));
  };
  std::vector<std::size_t> older(b.size() + 1), old(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string suggest(std::string_view typed, const std::vector<std::string>& choices) {
  constexpr std::size_t kMostListed = 16;
  constexpr std::size_t kLongestCompared = 200;
  typed = typed.substr(0, kLongestCompared);
  std::string text;
  std::size_t best = typed.size() / 2 + 1;
  for (const std::string& choice : choices) {
    const std::size_t distance = edit_distance(typed, choice);
    if (distance >= best) continue;
    best = distance;
    text = "Did you mean '" + choice + "'? ";
  }
  if (choices.empty()) return "There are none to choose from.";
  text += "Choose from: ";
  for (std::size_t i = 0; i < std::min(choices.size(), kMostListed); ++i) {
    text += (i == 0 ? "" : ", ") + choices[i];
  }
  if (choices.size() > kMostListed) {
    text += " and " + std::to_string(choices.size() - kMostListed) + " more";
  }
  return text + ".";
}

}  // namespace rigscale
