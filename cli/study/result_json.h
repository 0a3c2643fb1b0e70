// A study as the `rigscale-sweep` document of docs/schemas/sweep.schema.json.
#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "cli/io/console.h"
#include "cli/study/study.h"

namespace rigscale::cli {

inline constexpr const char* kSweepFormat = "rigscale-sweep";
inline constexpr int kSweepVersion = 1;

Json result_json(const Study& study);

// The text of result_json, for saving after every run of one study. Only the points that have moved
// on are written anew; otherwise a sweep of hundreds would spend longer saving than measuring.
class ResultText {
 public:
  std::string update(const Study& study);

 private:
  // Its runs, its status, and whether it has a speed-up.
  using Stage = std::tuple<std::size_t, Status, bool>;
  struct PointText {
    Stage stage;
    std::string text;
  };
  std::vector<PointText> points_;
};

}  // namespace rigscale::cli
