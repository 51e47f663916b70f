// The copyable form of a future, for a result that several consumers await.
//
//   SharedFuture<Config> config = LoadConfig().Share();
//   config.Then([](const Config& c) { ... });
//   config.Then([](const Config& c) { ... });
//
// Threading: any thread may use any copy. Callbacks run as they do on a Future, and see the one
//            result by const reference.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "tandem/core/future.h"

namespace tandem {

template <class T>
class SharedFuture {
 public:
  explicit SharedFuture(Future<T> future) : executor_(future.executor()) {
    internal::FutureAccess::Bind(future, nullptr);  // Each consumer makes its own trip.
    std::move(future).AddCallback(
        [shared = shared_](Result<T>&& result) { shared->Finish(std::move(result)); });
  }

  bool ready() const {
    const std::scoped_lock lock(shared_->mutex);
    return shared_->result.has_value();
  }

  // A single-consumer future of a copy of the result.
  Future<T> GetFuture() const {
    return Finished().Then([shared = shared_] { return *shared->result; });
  }

  template <class OnValue>
  auto Then(OnValue on_value) const {
    return Finished().Then([shared = shared_, on_value = std::move(on_value)]() mutable {
      if constexpr (std::is_void_v<T>) {
        return on_value();
      } else {
        return on_value(std::as_const(**shared->result));
      }
    });
  }

  template <class Callback>
  void AddCallback(Callback callback) const {
    Finished().AddCallback(
        [shared = shared_, callback = std::move(callback)](const absl::Status& status) mutable {
          if (!status.ok()) return callback(Result<T>(status));
          return callback(std::as_const(*shared->result));
        });
  }

 private:
  struct Shared {
    void Finish(Result<T>&& outcome) {
      std::unique_lock lock(mutex);
      result.emplace(std::move(outcome));
      std::vector<Promise<>> woken = std::move(consumers);
      lock.unlock();
      for (Promise<>& consumer : woken) consumer.MarkFinished(StatusOf(*result));
    }

    std::mutex mutex;                 // Guards all below.
    std::optional<Result<T>> result;  // Set once under the mutex, and constant from then on.
    std::vector<Promise<>> consumers;
  };

  // Completes with the result's status.
  Future<> Finished() const {
    const std::scoped_lock lock(shared_->mutex);
    Future<> finished = shared_->result ? Future<>(StatusOf(*shared_->result))
                                        : shared_->consumers.emplace_back().GetFuture();
    internal::FutureAccess::Bind(finished, executor_);
    return finished;
  }

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  Executor* executor_;
};

template <class T>
SharedFuture<T> Future<T>::Share() && {
  return SharedFuture<T>(std::move(*this));
}

}  // namespace tandem
