#include "tandem/core/trace.h"

#include <algorithm>
#include <sstream>
#include <string>

#include "nlohmann/json.hpp"

#include "tandem/backends/backend.h"
#include "tandem/scheduler/throttle.h"
#include "tandem/tests/support/status_matchers.h"

namespace tandem::test {
namespace {

using nlohmann::json;

json StopAndParse() {
  std::stringstream text;
  StopTracing(text);
  return json::parse(text);
}

template <class Predicate>
json FindEvent(const json& trace, Predicate matches) {
  const json& events = trace["traceEvents"];
  const auto found = std::find_if(events.begin(), events.end(), matches);
  return found == events.end() ? json() : *found;
}

json FindEvent(const json& trace, const std::string& phase, const std::string& name) {
  return FindEvent(trace, [&](const json& e) { return e["ph"] == phase && e["name"] == name; });
}

bool Encloses(const json& span, const json& event) {
  return event["tid"] == span["tid"] && event["ts"] >= span["ts"] &&
         event["ts"] <= span["ts"].get<double>() + span["dur"].get<double>();
}

TEST(Trace, LinksAReadToItsContinuation) {
  ASSERT_OK(StartTracing());
  {
    const auto runtime = MakeRuntime(kFifoBackend, kFifoBackend).value();
    Promise<> attached;
    auto hold = [gate = attached.GetFuture()]() mutable {
      while (!gate.ready()) std::this_thread::yield();
    };
    Future<> read = runtime->io().Submit(std::move(hold), {.name = "read \"a\\b\"\n"});
    Future<> decoded = runtime->cpu().Transfer(std::move(read)).Then([] {});
    attached.MarkFinished();
    ASSERT_OK(runtime->Wait(std::move(decoded)));
  }
  const json trace = StopAndParse();
  const json read = FindEvent(trace, "X", "read \"a\\b\"\n");
  const json continuation = FindEvent(trace, "X", "continuation");
  ASSERT_FALSE(read.is_null() || continuation.is_null()) << trace;
  EXPECT_NE(read["tid"], continuation["tid"]);
  const json tail =
      FindEvent(trace, [&](const json& e) { return e["ph"] == "s" && Encloses(read, e); });
  const json head =
      FindEvent(trace, [&](const json& e) { return e["ph"] == "f" && Encloses(continuation, e); });
  ASSERT_FALSE(tail.is_null() || head.is_null()) << trace;
  EXPECT_EQ(tail["id"], head["id"]);
  const json lane =
      FindEvent(trace, [&](const json& e) { return e["ph"] == "M" && e["tid"] == read["tid"]; });
  EXPECT_EQ(lane["args"]["name"], "tandem-io");
}

TEST(Trace, ShowsOnlyTasksThatWaitedInAThrottleAsWaits) {
  ASSERT_OK(StartTracing());
  Promise<> first;
  Future<> job = AsyncTaskScheduler::Make([&](AsyncTaskScheduler& scheduler) {
    const auto throttle = ThrottledAsyncTaskScheduler::Make(scheduler, 1);
    throttle->AddSimpleTask([&] { return first.GetFuture(); }, {.name = "prompt"});
    throttle->AddSimpleTask([] {}, {.name = "late"});
  });
  first.MarkFinished();
  ASSERT_OK(std::move(job).Wait());
  const json trace = StopAndParse();
  EXPECT_TRUE(FindEvent(trace, "b", "prompt").is_null());
  EXPECT_EQ(FindEvent(trace, "b", "late").at("id"), FindEvent(trace, "e", "late").at("id"));
}

TEST(Trace, DropsAndCountsEventsBeyondItsBudget) {
  constexpr int kSpans = 100'000;
  ASSERT_OK(StartTracing(/*budget_bytes=*/64 << 10));
  EXPECT_THAT(StartTracing(), FailsWith("already"));
  for (int i = 0; i < kSpans; ++i) const TraceSpan span("span");
  const json trace = StopAndParse();
  const int kept = static_cast<int>(trace["traceEvents"].size()) - 1;
  EXPECT_THAT(kept, ::testing::AllOf(::testing::Gt(0), ::testing::Lt(4096)));
  EXPECT_EQ(trace["otherData"]["dropped_events"], kSpans - kept);
}

TEST(Trace, RecordsNothingWhileOff) {
  {
    const TraceSpan span("unseen");
  }
  ASSERT_OK(StartTracing());
  EXPECT_TRUE(StopAndParse()["traceEvents"].empty());
}

}  // namespace
}  // namespace tandem::test
