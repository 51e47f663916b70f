// Lets a function that returns a Future be a coroutine.
//
//   Future<Stats> Load(Runtime& rt, File file) {
//     auto block = co_await rt.cpu().Transfer(rt.io().Submit([&] { return ReadBlock(file); }));
//     if (!block.ok()) co_return block.status();
//     co_return Decode(*std::move(block));
//   }
//
// `co_await` yields a Result, and `co_return` takes one: a Future<> coroutine returns a status.
//
// Threading: the body starts at once, on the caller. It resumes where a callback would run, and
//            once it has awaited a bound future it keeps returning to that executor.
// Lifetime:  locals and parameters are destroyed before the future completes. As with any
//            coroutine, references and a lambda's captures must outlive it.
// Failure:   an exception that leaves the body becomes the future's error.
#pragma once

#include <coroutine>
#include <optional>
#include <utility>

#include "tandem/core/future.h"

namespace tandem::internal {

template <class T>
class FutureAwaiter final : public Receiver<T, FutureAwaiter<T>> {
 public:
  FutureAwaiter(Future<T> future, Executor* bound) : future_(std::move(future)), bound_(bound) {}

  // Carrying on does not deepen the stack, so only the executor matters.
  bool await_ready() const { return future_.ready() && CanRunHere(bound_); }

  void await_suspend(std::coroutine_handle<> coroutine) {
    coroutine_ = coroutine;
    this->Await(FutureAccess::TakeState(future_), bound_);
  }

  Result<T> await_resume() { return FutureAccess::TakeReady(future_); }

  void Receive(Result<T>&& result) noexcept {
    future_ = std::move(result);
    coroutine_.resume();
  }

 private:
  Future<T> future_;
  Executor* bound_;
  std::coroutine_handle<> coroutine_;
};

template <class T>
class CoroutinePromise {
 public:
  Future<T> get_return_object() { return promise_.GetFuture(); }
  std::suspend_never initial_suspend() noexcept { return {}; }
  void return_value(Result<T> result) { result_.emplace(std::move(result)); }
  void unhandled_exception() noexcept { result_.emplace(StatusFromCurrentException()); }

  template <class U>
  FutureAwaiter<U> await_transform(Future<U>&& future) {
    if (future.executor() != nullptr) bound_ = future.executor();
    return {std::move(future), bound_};
  }

  auto final_suspend() noexcept {
    struct DestroyThenFinish : std::suspend_always {
      void await_suspend(std::coroutine_handle<CoroutinePromise> coroutine) noexcept {
        Promise<T> promise = std::move(coroutine.promise().promise_);
        Result<T> result = *std::move(coroutine.promise().result_);
        coroutine.destroy();
        promise.MarkFinished(std::move(result));
      }
    };
    return DestroyThenFinish{};
  }

 private:
  Promise<T> promise_;
  std::optional<Result<T>> result_;
  Executor* bound_ = nullptr;
};

}  // namespace tandem::internal

template <class T, class... Parameters>
struct std::coroutine_traits<tandem::Future<T>, Parameters...> {
  using promise_type = tandem::internal::CoroutinePromise<T>;
};
