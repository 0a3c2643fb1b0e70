// Reads the parts of a `rigscale-machine` document that several views and rules share. As with
// Field, what is missing reads as empty, and what is malformed throws std::invalid_argument.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reports/result/field.h"
#include "reports/stats/stats.h"

namespace rigscale::reports {

// A median and the quartiles of its repeats.
struct Measured {
  double value = 0;  // positive
  Interval range;
};

Measured measured(const Field& figure);

struct CurvePoint {
  double x = 0;
  Measured y;
};

// A list of figures, each placed by its field `key`. Ascending.
std::vector<CurvePoint> curve(const Field& list, const std::string& key);

struct NodeCell {
  int cpu_node = 0;
  int memory_node = 0;
  bool crosses_packages = false;
  int threads = 0;
  Measured read_gb_s;
  Measured latency_ns;
};

std::vector<NodeCell> node_cells(const Field& machine);

// These insist on a value.
double required_number(const Field& field);
int whole_number(const Field& field);
std::vector<int> whole_numbers(const Field& list);

bool is_true(const Field& field);

// "32 KB", "1.25 MB", "512 GB", in steps of 1,024.
std::string size_text(double kb);

// "other work kept 1.5 CPUs busy"; empty if the machine was quiet enough to measure.
std::string disturbance(double busy_cpus, double steal_share);
std::string disturbance(const Field& machine);

}  // namespace rigscale::reports
