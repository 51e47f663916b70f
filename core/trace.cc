#include "tandem/core/trace.h"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <deque>
#include <memory>
#include <mutex>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"

#include "tandem/core/internal/fork.h"

namespace tandem {
namespace {

using internal::TraceKind;

struct Event {
  TraceKind kind;
  const char* name;
  TimePoint start;
  TimePoint end;
  std::uint64_t id;
};

// Lanes draw on the shared budget this much at a time, to keep it off the path of each event.
constexpr std::size_t kEventsPerGrant = 256;

// One thread's events. Its mutex is contended only while the trace is being written.
struct Lane {
  pid_t thread_id = gettid();
  std::array<char, 16> thread_name{};
  std::mutex mutex;  // Guards all below.
  bool closed = false;
  std::deque<Event> events;
  std::size_t dropped = 0;
};

struct Recording {
  std::mutex mutex;  // Guards the next two.
  TimePoint start;
  std::vector<std::shared_ptr<Lane>> lanes;
  std::atomic<std::int64_t> grants_left = 0;
};

Recording& TheRecording() { return internal::PerProcess<Recording>(); }

// Null if the trace has just ended.
std::shared_ptr<Lane> OpenLane() {
  auto lane = std::make_shared<Lane>();
  pthread_getname_np(pthread_self(), lane->thread_name.data(), lane->thread_name.size());
  Recording& recording = TheRecording();
  const std::scoped_lock lock(recording.mutex);
  return IsTracing() ? recording.lanes.emplace_back(std::move(lane)) : nullptr;
}

// Fails if the lane belongs to a trace that has ended.
bool TryAppend(Lane& lane, const Event& event) {
  const std::scoped_lock lock(lane.mutex);
  if (lane.closed) return false;
  const bool needs_grant = lane.events.size() % kEventsPerGrant == 0;
  if (lane.dropped > 0 || (needs_grant && TheRecording().grants_left-- <= 0)) {
    ++lane.dropped;
  } else {
    lane.events.push_back(event);
  }
  return true;
}

std::string JsonString(std::string_view text) {
  std::string json = "\"";
  for (const char byte : text) {
    if (byte == '"' || byte == '\\' || static_cast<unsigned char>(byte) < ' ') {
      absl::StrAppendFormat(&json, "\\u%04x", byte);
    } else {
      json += byte;
    }
  }
  return json + '"';
}

// Writes the Chrome trace event format.
class TraceWriter {
 public:
  TraceWriter(std::ostream& out, TimePoint origin) : out_(out), origin_(origin) {
    out_ << R"({"traceEvents":[)";
  }

  void WriteLane(pid_t thread_id, std::string_view thread_name, const std::deque<Event>& events) {
    thread_id_ = thread_id;
    Write('M', "thread_name", origin_,
          absl::StrFormat(R"("args":{"name":%s})", JsonString(thread_name)));
    for (const Event& event : events) {
      if (event.start >= origin_) WriteEvent(event);
    }
  }

  void Finish(std::size_t dropped) {
    out_ << absl::StreamFormat("\n],\"otherData\":{\"dropped_events\":%d}}\n", dropped);
  }

 private:
  static double Microseconds(Duration duration) {
    return std::chrono::duration<double, std::micro>(duration).count();
  }

  void WriteEvent(const Event& event) {
    switch (event.kind) {
      case TraceKind::kSpan:
        return Write('X', event.name, event.start,
                     absl::StrFormat(R"("dur":%.3f)", Microseconds(event.end - event.start)));
      case TraceKind::kWait: {
        const std::string fields = absl::StrFormat(R"("cat":"wait","id":%d)", ++waits_);
        Write('b', event.name, event.start, fields);
        return Write('e', event.name, event.end, fields);
      }
      case TraceKind::kArrowStart:
      case TraceKind::kArrowEnd:
        return Write(event.kind == TraceKind::kArrowStart ? 's' : 'f', event.name, event.end,
                     absl::StrFormat(R"("cat":"post","bp":"e","id":"0x%x")", event.id));
    }
  }

  void Write(char phase, std::string_view name, TimePoint time, std::string_view fields) {
    out_ << std::exchange(separator_, ",\n")
         << absl::StreamFormat(R"({"ph":"%c","name":%s,"pid":%d,"tid":%d,"ts":%.3f,%s})", phase,
                               JsonString(name), process_id_, thread_id_,
                               Microseconds(time - origin_), fields);
  }

  std::ostream& out_;
  TimePoint origin_;
  pid_t process_id_ = getpid();
  pid_t thread_id_ = 0;
  std::uint64_t waits_ = 0;
  const char* separator_ = "\n";
};

}  // namespace

absl::Status StartTracing(std::size_t budget_bytes) {
  Recording& recording = TheRecording();
  const std::scoped_lock lock(recording.mutex);
  if (IsTracing()) return absl::FailedPreconditionError("a trace is already being recorded");
  recording.start = Clock::now();
  recording.grants_left = static_cast<std::int64_t>(budget_bytes / sizeof(Event) / kEventsPerGrant);
  internal::tracing = true;
  return absl::OkStatus();
}

void StopTracing(std::ostream& json) {
  Recording& recording = TheRecording();
  const std::scoped_lock lock(recording.mutex);
  internal::tracing = false;
  TraceWriter writer(json, recording.start);
  std::size_t dropped = 0;
  for (const std::shared_ptr<Lane>& lane : std::exchange(recording.lanes, {})) {
    const std::scoped_lock lane_lock(lane->mutex);
    lane->closed = true;
    dropped += lane->dropped;
    writer.WriteLane(lane->thread_id, lane->thread_name.data(), std::exchange(lane->events, {}));
  }
  writer.Finish(dropped);
}

void internal::RecordTraceEvent(TraceKind kind, TraceName name, TimePoint start,
                                std::uint64_t id) noexcept {
  thread_local std::shared_ptr<Lane> lane;
  if (!IsTracing()) return;
  const Event event{kind, name.c_str(), start, Clock::now(), id};
  if (lane != nullptr && TryAppend(*lane, event)) return;
  lane = OpenLane();
  if (lane != nullptr) TryAppend(*lane, event);
}

TraceArrow::TraceArrow() {
  // The thread's id above a count of its own makes a unique id with nothing shared.
  thread_local std::uint64_t last_id = static_cast<std::uint64_t>(gettid()) << 32;
  id_ = ++last_id;
  internal::RecordTraceEvent(TraceKind::kArrowStart, "post", Clock::now(), id_);
}

void TraceArrow::End() const {
  internal::RecordTraceEvent(TraceKind::kArrowEnd, "post", Clock::now(), id_);
}

}  // namespace tandem
