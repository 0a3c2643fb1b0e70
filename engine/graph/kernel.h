// What the engine calls to evaluate a node. There are two forms:
//
// - A light kernel is a function over packed records. It suits nodes that cost nanoseconds, and
//   lets the compiled scheduler run like nodes together in vector lanes.
// - A Kernel is an object made for one node, holding that node's data in the layout it likes.
//
// A kernel sees only its own node's ports. It does not allocate, lock or throw, and it gives the
// same bits for any thread count and instruction set.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/graph/port.h"

namespace rigscale {

enum class Transforms : std::uint8_t { special, general };

struct KernelOptions {
  // A Highway target bit (see engine/nodes/simd.h), or 0 for the scalar reference kernels.
  std::int64_t simd_target = 0;
  Transforms transforms = Transforms::special;
};

// Nodes of one type and variant that do not depend on each other. A record is the node's output
// offset in `values`, its input offsets, its inline parameters as bits and, if the type has a
// table, that table's offset in `tables`.
struct Batch {
  float* values;
  const float* tables;
  const std::uint32_t* records;
  std::uint32_t count;
  std::uint32_t variant;
  float time;
  // Under Transforms::general a matrix value has a fourth row, which every light kernel writes.
  bool wide = false;
  // Lane kernels only. Along a stack (see program.h) the matrix stays in vector form in `carry`,
  // which has 16 vectors for each group, instead of going through `values`.
  bool from_carry = false;
  bool to_carry = false;
  float* carry = nullptr;
};

struct LightKernel {
  using Function = void (*)(const Batch&);

  Function scalar = nullptr;  // `count` records, one after another
  Function lanes = nullptr;   // optional: `count` groups of `width` records, interleaved by word
  std::uint32_t width = 1;
};

// Lets a node split its work over the threads that are free.
class Parallel {
 public:
  using Body = void (*)(const void* closure, std::uint32_t begin, std::uint32_t end);

  // Calls body(begin, end) on disjoint ranges that cover [0, count), and returns when all are done.
  // `item_ns`, the rough cost of one item, decides how finely the work is worth splitting. The
  // ranges differ from run to run, so no result may depend on them.
  template <class Function>
  void for_ranges(std::uint32_t count, float item_ns, const Function& body) const {
    const Body call = [](const void* closure, std::uint32_t begin, std::uint32_t end) {
      (*static_cast<const Function*>(closure))(begin, end);
    };
    if (split == nullptr) return body(0, count);
    split(count, item_ns, call, &body);
  }

  // Null keeps all work on the calling thread.
  void (*split)(std::uint32_t count, float item_ns, Body body, const void* closure) = nullptr;
};

// One node's view of one instance.
class NodeContext {
 public:
  NodeContext(float* values, std::span<const std::uint32_t> inputs, const std::uint32_t* outputs,
              float* state, float time, Parallel parallel, float* diverted = nullptr)
      : values_(values),
        inputs_(inputs),
        outputs_(outputs),
        diverted_(diverted),
        state_(state),
        time_(time),
        parallel_(parallel) {}

  std::size_t input_count() const { return inputs_.size(); }
  const float* input(std::size_t index) const { return values_ + inputs_[index]; }
  // It need not hold what the last run wrote there.
  float* output(std::size_t port = 0) const {
    return diverted_ != nullptr ? diverted_ : values_ + outputs_[port];
  }
  // KernelInfo::state_floats of the node's own, 64-byte aligned and kept between frames. They are
  // zero in a new instance and, for a stateful type, again after Instance::reset.
  float* state() const { return state_; }
  float time() const { return time_; }  // seconds; only for types that declare reads_time
  const Parallel& parallel() const { return parallel_; }

 private:
  float* values_;
  std::span<const std::uint32_t> inputs_;
  const std::uint32_t* outputs_;
  float* diverted_;  // see Instance::divert
  float* state_;
  float time_;
  Parallel parallel_;
};

struct KernelInfo {
  double cost_ns = 100;          // a rough one-thread time, used for scheduling and never reported
  std::size_t state_floats = 0;  // see NodeContext::state
  // Bytes that a run reads and writes, each counted once. A per-vertex kernel leaves out its
  // first input and its output: the engine adds those once for each fused run.
  std::size_t bytes = 0;
  bool parallel = false;  // run() calls Parallel::for_ranges
  // The node maps the points of its first input to points of the same Shape, vertex by vertex,
  // in run_tile(). The engine threads such nodes, and fuses consecutive ones.
  bool per_vertex = false;
};

// The blocks [first_block, first_block + blocks) of a mesh. `in` and `out` point at the first of
// them, and may be the same memory.
struct Tile {
  std::uint32_t first_block;
  std::uint32_t blocks;
  const float* in;
  float* out;
};

// Immutable once made: every character shares it, and any number of threads may call it at once.
class Kernel {
 public:
  virtual ~Kernel() = default;

  // Writes every output. A per-vertex kernel only prepares its state here, for the run_tile calls
  // that follow. It must not use its first input or its output, which fusion may have removed.
  virtual void run(const NodeContext& /*context*/) const {}
  virtual void run_tile(const NodeContext& /*context*/, const Tile& /*tile*/) const {}

  KernelInfo info;
};

}  // namespace rigscale
