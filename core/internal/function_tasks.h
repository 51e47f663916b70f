// The tasks that Spawn and Submit wrap a function in.
#pragma once

#include <concepts>
#include <utility>

#include "tandem/core/internal/future_state.h"
#include "tandem/core/stop_token.h"

namespace tandem::internal {

template <class Fn>
class SpawnedTask final : public Task, public Pooled {
 public:
  explicit SpawnedTask(Fn&& fn) : fn_(std::move(fn)) {}

  void Run() noexcept override {
    InvokeDetached(fn_);
    delete this;
  }

  void Abandon(absl::Status /*why*/) noexcept override { delete this; }

 private:
  Fn fn_;
};

// The task and its future's state, in one allocation.
template <class T, class Fn>
class SubmittedTask final : public ComputedState<T, Fn>, public Task {
 public:
  explicit SubmittedTask(Fn&& fn) : ComputedState<T, Fn>(std::move(fn)) {}

  void Run() noexcept override { this->Compute(); }
  void Abandon(absl::Status why) noexcept override { this->Fail(std::move(why)); }
};

// Gives `fn` the token if it takes one.
template <class Fn>
auto BindToken(Fn& fn, const StopToken& stop) {
  return [&]() -> decltype(auto) {
    if constexpr (std::invocable<Fn&, const StopToken&>) {
      return fn(stop);
    } else {
      return fn();
    }
  };
}

}  // namespace tandem::internal
