// Records what every thread does, for https://ui.perfetto.dev or chrome://tracing.
//
//   absl::Status started = StartTracing();
//   ...
//   StopTracing(file);
//
// Executors record their tasks, with an arrow from where each was posted, and throttles record
// their waits. When tracing is off, each of those costs one relaxed load.
//
// Threading: any thread may call anything. There is one trace per process.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iosfwd>

#include "absl/status/status.h"

#include "tandem/core/result.h"

namespace tandem {

// A string literal, so that recording it copies nothing and it cannot dangle.
class TraceName {
 public:
  consteval TraceName(const char* literal) : text_(literal) {}
  const char* c_str() const { return text_; }

 private:
  const char* text_;
};

inline constexpr std::size_t kDefaultTraceBytes = std::size_t{64} << 20;

// Fails if a trace is already being recorded. Events beyond `budget_bytes` are counted and dropped.
absl::Status StartTracing(std::size_t budget_bytes = kDefaultTraceBytes);

// Ends the trace and writes it as JSON. Spans still open are left out.
void StopTracing(std::ostream& json);

namespace internal {

inline constinit std::atomic<bool> tracing = false;

enum class TraceKind : std::uint8_t { kSpan, kWait, kArrowStart, kArrowEnd };

// Records an event that lasted from `start` until now.
void RecordTraceEvent(TraceKind kind, TraceName name, TimePoint start, std::uint64_t id) noexcept;

}  // namespace internal

inline bool IsTracing() { return internal::tracing.load(std::memory_order_relaxed); }

namespace internal {

// An interval from construction to destruction.
template <TraceKind kKind>
class TraceInterval {
 public:
  explicit TraceInterval(TraceName name)
      : name_(name), start_(IsTracing() ? Clock::now() : TimePoint()) {}
  TraceInterval(const TraceInterval&) = delete;
  TraceInterval& operator=(const TraceInterval&) = delete;

  ~TraceInterval() {
    if (start_ != TimePoint()) RecordTraceEvent(kKind, name_, start_, 0);
  }

 private:
  TraceName name_;
  TimePoint start_;
};

}  // namespace internal

// A named stretch of work, shown on its thread's lane.
using TraceSpan = internal::TraceInterval<internal::TraceKind::kSpan>;

// A named wait that holds no thread, shown on a track of its own. Any thread may end it.
using TraceWait = internal::TraceInterval<internal::TraceKind::kWait>;

// An arrow from the span in which it is made to the span in which End is called.
class TraceArrow {
 public:
  TraceArrow();
  void End() const;

 private:
  std::uint64_t id_;
};

}  // namespace tandem
