// Runs single nodes on the calling thread, with no regard to dirty flags or safety classes.
#pragma once

#include <cstdint>

#include "engine/compile/program.h"

namespace rigscale {

struct TraceTap;

// What one instance's nodes are run against.
struct Frame {
  const Program* program;
  float* values;
  float time;
  Parallel parallel;
  TraceTap* tap = nullptr;           // see traced_run.h
  float* const* diverted = nullptr;  // see Instance::diverted
};

NodeContext context_of(const Frame& frame, const Program::Heavy& heavy);

// Takes one tile through one stage of the run that `last` ends.
void run_stage(const Frame& frame, const Program::Heavy& last, std::size_t stage,
               std::uint32_t tile);

void run_heavy(const Frame& frame, const Program::Heavy& heavy);

inline void run_node(const Frame& frame, std::uint32_t node) {
  const Program& program = *frame.program;
  const Program::Node entry = program.nodes[node];
  const Program::Operation& operation = program.operations[entry.operation];
  if (operation.light.scalar == nullptr) return run_heavy(frame, program.heavies[entry.record]);
  operation.light.scalar({frame.values, program.tables.data(), &program.records[entry.record], 1,
                          operation.variant, frame.time, program.wide});
}

}  // namespace rigscale
