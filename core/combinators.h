// Futures built from several others.
//
// Threading: a combined future completes on the thread of the input that settles it. The functions
//            given to Loop and Retry run first on the caller, then wherever the previous step's
//            callback would.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "tandem/core/coroutine.h"
#include "tandem/core/executor.h"
#include "tandem/core/future.h"
#include "tandem/core/stop_token.h"

namespace tandem {

// Every outcome, in input order. Never fails; no inputs give no outcomes.
template <class T>
Future<std::vector<Result<T>>> AllSettled(std::vector<Future<T>> futures) {
  // The last callback to let go of this completes the result.
  struct Gathering {
    ~Gathering() { promise.MarkFinished(std::move(outcomes)); }
    std::vector<Result<T>> outcomes;
    Promise<std::vector<Result<T>>> promise;
  };
  auto gathering = std::make_shared<Gathering>();
  gathering->outcomes.resize(futures.size());
  for (std::size_t i = 0; i < futures.size(); ++i) {
    std::move(futures[i]).AddCallback([gathering, i](Result<T>&& outcome) {
      gathering->outcomes[i] = std::move(outcome);
    });
  }
  return gathering->promise.GetFuture();
}

// Every value in input order (nothing, for Future<>), or the earliest input's error. Either way it
// completes only once all inputs have.
template <class T>
auto All(std::vector<Future<T>> futures) {
  using Values = std::conditional_t<std::is_void_v<T>, void, std::vector<T>>;
  return AllSettled(std::move(futures)).Then([](std::vector<Result<T>> outcomes) -> Result<Values> {
    for (const Result<T>& outcome : outcomes) {
      if (!outcome.ok()) return StatusOf(outcome);
    }
    if constexpr (std::is_void_v<T>) {
      return absl::OkStatus();
    } else {
      Values values;
      values.reserve(outcomes.size());
      for (Result<T>& outcome : outcomes) values.push_back(*std::move(outcome));
      return values;
    }
  });
}

// The outcome that arrives first; the others run on, unobserved. No inputs is an error.
template <class T>
Future<T> First(std::vector<Future<T>> futures) {
  if (futures.empty()) return absl::InvalidArgumentError("First needs at least one future");
  struct Race {
    std::atomic_flag won;
    Promise<T> promise;
  };
  auto race = std::make_shared<Race>();
  Future<T> first = race->promise.GetFuture();
  for (Future<T>& future : futures) {
    std::move(future).AddCallback([race](Result<T>&& outcome) {
      if (!race->won.test_and_set()) race->promise.MarkFinished(std::move(outcome));
    });
  }
  return first;
}

// The same future, keeping `resource` alive until just before it completes.
template <class T, class Resource>
Future<T> Holding(Future<T> future, Resource resource) {
  return std::move(future).Then(
      [resource = std::move(resource)](auto... value) { return (std::move(value), ...); });
}

enum class LoopStep { kContinue, kBreak };

// Repeats `step`, which yields a LoopStep or a future of one, until it breaks or fails. Takes
// constant stack and memory.
template <class Step>
Future<> Loop(Step step) {
  while (true) {
    absl::StatusOr<LoopStep> next = co_await Future<LoopStep>(internal::Invoke(step));
    if (!next.ok() || *next == LoopStep::kBreak) co_return next.status();
  }
}

struct RetryOptions {
  int max_attempts = 4;
  Duration first_backoff = std::chrono::milliseconds(50);  // Doubles after each attempt.
  Duration max_backoff = std::chrono::seconds(5);
  std::function<bool(const absl::Status&)> is_transient = absl::IsUnavailable;
  StopToken stop;  // Ends a backoff early, with the token's reason.
};

// Calls `attempt` until it succeeds, fails for good or runs out of attempts, and gives the last
// outcome. Backoffs are timed by `executor`, and later attempts start on it.
template <class Attempt>
internal::FutureOf<Attempt> Retry(Executor& executor, RetryOptions options, Attempt attempt) {
  Duration backoff = std::min(options.first_backoff, options.max_backoff);
  for (int attempts = 1;; ++attempts) {
    auto outcome = co_await internal::FutureOf<Attempt>(internal::Invoke(attempt));
    if (outcome.ok() || attempts >= options.max_attempts ||
        !options.is_transient(StatusOf(outcome))) {
      co_return std::move(outcome);
    }
    absl::Status waited = co_await executor.After(backoff, options.stop);
    if (!waited.ok()) co_return waited;
    backoff = backoff > options.max_backoff / 2 ? options.max_backoff : 2 * backoff;
  }
}

// Calls `operation(token)` with a token that fires with DeadlineExceeded after `timeout`, or as
// soon as `stop` does. The result is the operation's own, so it never outlives its future.
template <class Operation>
auto WithDeadline(Executor& executor, Duration timeout, Operation operation,
                  const StopToken& stop = {}) {
  struct Deadline {
    // Cancels the timer without firing the token.
    ~Deadline() { finished.RequestStop(); }
    StopSource expired;
    StopSource finished;
    StopCallback link;
  };
  auto deadline = std::make_unique<Deadline>();
  deadline->link = deadline->expired.Follow(stop);
  // Unbound: the token must fire on time even if every thread of the executor is busy.
  Future<> timer = executor.After(timeout, deadline->finished.token());
  internal::FutureAccess::Bind(timer, nullptr);
  std::move(timer).AddCallback([expired = deadline->expired,
                                finished = deadline->finished.token()](const absl::Status& rang) {
    if (finished.stop_requested()) return;
    expired.RequestStop(rang.ok() ? absl::DeadlineExceededError("the deadline passed") : rang);
  });
  using Outcome = internal::FutureOf<Operation, StopToken>;
  Outcome outcome = internal::Invoke(operation, deadline->expired.token());
  return Holding(std::move(outcome), std::move(deadline));
}

}  // namespace tandem
