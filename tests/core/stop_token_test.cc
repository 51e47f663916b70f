#include "tandem/core/stop_token.h"

#include <csignal>
#include <optional>

#include "tandem/core/future.h"
#include "tandem/core/signal_stop.h"
#include "tandem/tests/support/status_matchers.h"

namespace tandem::test {
namespace {

TEST(StopToken, FirstReasonWins) {
  const StopSource source;
  EXPECT_OK(source.token().status());
  source.RequestStop(absl::DataLossError("first"));
  source.RequestStop(absl::DataLossError("second"));
  EXPECT_THAT(source.token().status(), FailsWith("first"));
  EXPECT_FALSE(StopToken().stop_requested());
}

TEST(StopToken, CallbacksRunOnceUnlessDeregistered) {
  const StopSource source;
  int calls = 0;
  const StopCallback early(source.token(), [&](const absl::Status&) { calls += 1; });
  std::ignore = StopCallback(source.token(), [&](const absl::Status&) { calls += 10; });
  source.RequestStop();
  source.RequestStop();
  const StopCallback late(source.token(), [&](const absl::Status&) { calls += 100; });
  EXPECT_EQ(calls, 101);
}

TEST(StopToken, CallbackMayDestroyItself) {
  const StopSource source;
  std::optional<StopCallback> callback;
  callback.emplace(source.token(), [&](const absl::Status& reason) {
    callback.reset();
    EXPECT_THAT(reason, HasCode(absl::StatusCode::kCancelled));
  });
  source.RequestStop();
  EXPECT_FALSE(callback.has_value());
}

TEST(StopToken, SignalHandlerCanFireIt) {
  const StopSource source;
  Promise<> stopped;
  Future<> future = stopped.GetFuture();
  const StopCallback callback(source.token(),
                              [&](const absl::Status& reason) { stopped.MarkFinished(reason); });
  SignalStop relay(source, absl::CancelledError("signalled"));
  static SignalStop* target = nullptr;
  target = &relay;
  std::signal(SIGUSR1, [](int) { target->Fire(); });
  std::raise(SIGUSR1);
  EXPECT_THAT(std::move(future).Wait(), FailsWith("signalled"));
  std::signal(SIGUSR1, SIG_DFL);
  target = nullptr;
}

TEST(StopToken, WaitingInsideACallbackIsAnError) {
  const StopSource source;
  absl::Status waited;
  const StopCallback callback(source.token(),
                              [&](const absl::Status&) { waited = MakeReadyFuture().Wait(); });
  source.RequestStop();
  EXPECT_THAT(waited, FailsWith("cannot wait inside"));
  EXPECT_OK(MakeReadyFuture().Wait());
}

}  // namespace
}  // namespace tandem::test
