// What a Tracer shares with the threads that it traces.
#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "engine/eval/trace_clock.h"
#include "engine/eval/tracer.h"

namespace rigscale {

// One character's way into the log.
struct TraceTap {
  TraceLog* log;
  std::uint32_t character;
  int first_thread;
  const std::uint32_t* numbers;
  const void* last_plan = nullptr;
};

struct TraceLog {
  struct Record {
    std::uint64_t begin, end;  // ticks
    const std::uint32_t* nodes;
    std::uint32_t character;
    float stalled_us;
    std::uint16_t count;
    std::uint16_t readings;  // the clock's cost inside the span, in calls of ticks()
    std::uint16_t cpu;
    SpanKind kind;
  };

  static constexpr std::size_t kBlockRecords = 1024;

  // Written only by the thread that holds its slot in the pool.
  struct alignas(128) Lane {
    Record *next = nullptr, *end = nullptr;
    std::uint64_t readings = 0;
    std::uint64_t dropped = 0;
    std::vector<Record*> blocks;

    std::size_t size() const { return blocks.size() * kBlockRecords - (end - next); }
  };

  // How far a lane had got at the start or end of a frame.
  struct Mark {
    std::size_t records;
    std::uint64_t readings, dropped;
  };

  struct FrameMarks {
    std::uint64_t begin = 0, end = 0;
    std::vector<Mark> before, after;
  };

  explicit TraceLog(const TraceOptions& options);

  // Gives the lane an empty block, unless the log is full. Any thread may call this.
  bool extend(Lane& lane);

  const TraceOptions options;
  const TraceClock clock;
  const std::uint64_t stall_period;  // in ticks; see traced_run.cpp
  const std::uint32_t cpu_readings;  // what TraceClock::cpu_us costs, in calls of ticks()
  std::vector<Lane> lanes;
  std::vector<FrameMarks> frames;
  std::deque<TraceTap> taps;
  std::map<const Program*, std::vector<std::uint32_t>> numbers;  // 0, 1, 2... for spans of one node
  std::vector<std::shared_ptr<const void>> plans;                // that hold other spans' nodes

  std::mutex mutex;  // guards `plans` and what follows
  std::vector<std::vector<Record>> blocks;
  std::size_t blocks_used = 0;
};

}  // namespace rigscale
