// A value or error that may not exist yet, and the promise that supplies it.
//
//   Future<Stats> stats = cpu.Transfer(io.Submit([file] { return ReadBlock(file); }))
//                             .Then([](Block block) { return Decode(std::move(block)); });
//
// Ownership: a future has one consumer, and consuming calls take it by rvalue. Dropping it
//            discards the result but cancels nothing. Share() gives a copyable form.
// Threading: a future and its promise may be on different threads; each belongs to one at a time.
//            Writes made before MarkFinished are visible to whoever gets the result.
// Callbacks: run exactly once, with no lock held. On a future bound by Executor::Transfer they run
//            on that executor, inline if already there; should it refuse, they run inline with an
//            error. Otherwise they run on the finishing thread or, if the future was ready, before
//            the call that attached them returns. Callbacks nested deeper than kMaxCallbackDepth
//            run once the innermost has returned.
// Failure:   an exception that leaves a handler becomes the next future's error.
#pragma once

#include <concepts>
#include <optional>
#include <type_traits>
#include <utility>

#include "tandem/core/internal/future_state.h"
#include "tandem/core/result.h"

namespace tandem {

template <class T = void>
class SharedFuture;

namespace internal {
struct FutureAccess;
}

template <class T>
class [[nodiscard]] Future {
 public:
  using Value = T;

  // An empty future, which reports an error if consumed.
  Future() = default;

  // A ready future, from a value, a status or a result. Allocates nothing.
  template <class From>
    requires(!std::same_as<std::remove_cvref_t<From>, Future> &&
             std::convertible_to<From, Result<T>>)
  Future(From&& result) : result_(std::in_place, std::forward<From>(result)) {}

  Future(Future&& other) noexcept
      : state_(std::exchange(other.state_, nullptr)), executor_(other.executor_) {
    if (other.result_) result_.emplace(other.TakeReady());
  }

  Future& operator=(Future&& other) noexcept {
    if (this != &other) {
      std::destroy_at(this);
      std::construct_at(this, std::move(other));
    }
    return *this;
  }

  ~Future() {
    if (state_ != nullptr) state_->Drop();
  }

  bool ready() const { return state_ == nullptr || state_->ready(); }

  // The executor that callbacks are bound to, or null.
  Executor* executor() const { return executor_; }

  // Passes the value to `on_value`, which may return nothing, a value, a Status, a StatusOr or a
  // Future. An error skips it. The returned future inherits this one's executor.
  template <class OnValue>
  auto Then(OnValue on_value) && {
    return std::move(*this).Chain([on_value = std::move(on_value)](Result<T>&& result) mutable {
      using Outcome = decltype(internal::InvokeOnValue(on_value, std::move(result)));
      if (!result.ok()) return Outcome(StatusOf(result));
      return internal::InvokeOnValue(on_value, std::move(result));
    });
  }

  // The same, but an error goes to `on_error`, whose outcome replaces it.
  template <class OnValue, class OnError>
  auto Then(OnValue on_value, OnError on_error) && {
    return std::move(*this).Chain([on_value = std::move(on_value),
                                   on_error = std::move(on_error)](Result<T>&& result) mutable {
      using Outcome = decltype(internal::InvokeOnValue(on_value, std::move(result)));
      using Next = Future<typename internal::Returned<Outcome>::Value>;
      if (!result.ok()) return Next(internal::Invoke(on_error, StatusOf(result)));
      return Next(internal::InvokeOnValue(on_value, std::move(result)));
    });
  }

  // Passes the Result<T> to `callback`, ending the chain.
  template <class Callback>
  void AddCallback(Callback callback) && {
    if (CanContinueInline()) {
      const internal::CallbackScope scope;
      Callback running = std::move(callback);
      internal::InvokeDetached(running, TakeReady());
      return;
    }
    (new internal::CallbackNode<T, Callback>(std::move(callback)))->Await(TakeState(), executor_);
  }

  // Defined in shared_future.h.
  SharedFuture<T> Share() &&;

  // Blocks for the result. Inside a task or callback this is an error, even if the future is ready.
  // Work on a backend without threads advances only in Runtime::Wait, so prefer that.
  Result<T> Wait() && {
    if (absl::StatusOr<bool> done = WaitFor(Duration::max()); !done.ok()) return done.status();
    return TakeReady();
  }

  // Blocks like Wait but for at most `timeout`, and says whether the future is now ready.
  absl::StatusOr<bool> WaitFor(Duration timeout) {
    if (absl::Status may_block = internal::CheckMayBlock(); !may_block.ok()) return may_block;
    return ready() || state_->WaitFor(timeout);
  }

 private:
  template <class>
  friend class Future;
  friend internal::FutureAccess;

  bool CanContinueInline() const { return ready() && internal::CanRunInline(executor_); }

  Result<T> TakeReady() noexcept {
    if (state_ != nullptr) return std::exchange(state_, nullptr)->Take();
    if (!result_) return internal::ConsumedFutureError();
    Result<T> result = *std::move(result_);
    result_.reset();
    return result;
  }

  // Gives up the state, first making one for a result that is held inline.
  internal::State<T>* TakeState() {
    if (state_ != nullptr) return std::exchange(state_, nullptr);
    auto* state = new internal::State<T>;
    state->Finish(TakeReady());
    return state;
  }

  template <class Fn>
  internal::FutureOf<Fn, Result<T>> Chain(Fn fn) && {
    using Next = internal::FutureOf<Fn, Result<T>>;
    const auto continue_inline = [&] {
      const internal::CallbackScope scope;
      Fn running = std::move(fn);
      return Next(running(TakeReady()));
    };
    const auto continue_later = [&] {
      auto* node = new internal::ThenNode<T, typename Next::Value, Fn>(std::move(fn));
      Next next;
      next.state_ = node;
      node->Await(TakeState(), executor_);
      return next;
    };
    Next next = CanContinueInline() ? continue_inline() : continue_later();
    if (executor_ != nullptr) next.executor_ = executor_;
    return next;
  }

  // At most one of state_ and result_ is set.
  internal::State<T>* state_ = nullptr;
  Executor* executor_ = nullptr;
  std::optional<Result<T>> result_;
};

inline Future<> MakeReadyFuture() { return absl::OkStatus(); }

template <class T>
Future<T> MakeReadyFuture(T value) {
  return Result<T>(std::in_place, std::move(value));
}

namespace internal {

// What executors, promises and coroutines need of a future, and users do not.
struct FutureAccess {
  template <class T>
  static Future<T> FromState(State<T>* state) {
    Future<T> future;
    future.state_ = state;
    return future;
  }
  template <class T>
  static void Bind(Future<T>& future, Executor* executor) {
    future.executor_ = executor;
  }
  template <class T>
  static Result<T> TakeReady(Future<T>& future) {
    return future.TakeReady();
  }
  template <class T>
  static State<T>* TakeState(Future<T>& future) {
    return future.TakeState();
  }
};

}  // namespace internal

// The producing end of a future. Dropped unfinished, it completes the future with an error.
template <class T = void>
class Promise {
 public:
  Promise() : state_(new internal::State<T>), unclaimed_(state_) {}

  Promise(Promise&& other) noexcept
      : state_(std::exchange(other.state_, nullptr)),
        unclaimed_(std::exchange(other.unclaimed_, nullptr)) {}

  Promise& operator=(Promise&& other) noexcept {
    Promise replaced(std::move(other));
    std::swap(state_, replaced.state_);
    std::swap(unclaimed_, replaced.unclaimed_);
    return *this;
  }

  ~Promise() {
    if (unclaimed_ != nullptr) unclaimed_->Drop();
    if (state_ != nullptr) MarkFinished(internal::DroppedPromiseError());
  }

  // The first call returns the future; later ones return an empty one.
  Future<T> GetFuture() {
    return internal::FutureAccess::FromState(std::exchange(unclaimed_, nullptr));
  }

  // Completes the future, which may run its callback here. Later calls do nothing.
  void MarkFinished(Result<T> result) {
    if (state_ != nullptr) std::exchange(state_, nullptr)->Finish(std::move(result));
  }

  void MarkFinished()
    requires std::is_void_v<T>
  {
    MarkFinished(absl::OkStatus());
  }

 private:
  internal::State<T>* state_;      // Until finished.
  internal::State<T>* unclaimed_;  // Until GetFuture.
};

}  // namespace tandem
