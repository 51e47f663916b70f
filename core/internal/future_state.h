// The heap nodes behind pending futures. See rendezvous.h for who owns a state when.
#pragma once

#include <optional>
#include <utility>

#include "tandem/core/internal/invoke.h"
#include "tandem/core/internal/node_pool.h"
#include "tandem/core/internal/rendezvous.h"
#include "tandem/core/internal/thread_context.h"
#include "tandem/core/result.h"
#include "tandem/core/task.h"

namespace tandem::internal {

// A task that runs once some state has its result.
class Continuation : public Task {
 public:
  Executor* executor = nullptr;  // Where it must run, if anywhere in particular.

 protected:
  ~Continuation() = default;
};

// The part of a state that does not depend on its value's type.
class StateBase : public Pooled {
 public:
  virtual ~StateBase() = default;

  bool ready() const { return rendezvous_.ready(); }

  // Hands this state to `continuation`, which may have run by the time this returns.
  void Subscribe(Continuation* continuation) noexcept {
    const auto address = reinterpret_cast<Rendezvous::Subscriber>(continuation);
    if (!rendezvous_.TrySubscribe(address | Rendezvous::kContinuation)) {
      Dispatch(continuation, continuation->executor);
    }
  }

  // Gives up on the result.
  void Drop() noexcept {
    if (!rendezvous_.TrySubscribe(Rendezvous::kDropped)) delete this;
  }

  // Blocks, and returns whether the result arrived in time.
  bool WaitFor(Duration timeout);

 protected:
  // The state may be gone when this returns.
  void Publish() noexcept;

 private:
  Rendezvous rendezvous_;
};

template <class T>
class State : public StateBase {
 public:
  // Producer: exactly one of these, once.
  void Finish(Result<T>&& result) noexcept {
    result_.emplace(std::move(result));
    Publish();
  }
  void Finish(Future<T>&& future) noexcept {
    std::move(future).AddCallback([this](Result<T>&& result) { Finish(std::move(result)); });
  }

  // Consumer, once ready. Frees the state.
  Result<T> Take() noexcept {
    Result<T> result = *std::move(result_);
    delete this;
    return result;
  }

 private:
  std::optional<Result<T>> result_;
};

// A continuation that passes its input's result to `Derived::Receive`.
template <class T, class Derived>
class Receiver : public Continuation {
 public:
  // May run, and free, this receiver before it returns.
  void Await(State<T>* input, Executor* bound) noexcept {
    input_ = input;
    executor = bound;
    input->Subscribe(this);
  }

  void Run() noexcept final { static_cast<Derived*>(this)->Receive(input_->Take()); }

  void Abandon(absl::Status why) noexcept final {
    Result<T> result = input_->Take();
    if (result.ok()) result = std::move(why);
    static_cast<Derived*>(this)->Receive(std::move(result));
  }

 private:
  friend Derived;
  Receiver() = default;
  ~Receiver() = default;

  State<T>* input_ = nullptr;
};

// A state that a function fills. The function's captures are released before the result shows.
template <class T, class Fn>
class ComputedState : public State<T> {
 protected:
  explicit ComputedState(Fn&& fn) : fn_(std::move(fn)) {}

  template <class... Args>
  void Compute(Args&&... args) noexcept {
    auto outcome = Invoke(*fn_, std::forward<Args>(args)...);
    fn_.reset();
    this->Finish(std::move(outcome));
  }

  void Fail(absl::Status why) noexcept {
    fn_.reset();
    this->Finish(Result<T>(std::move(why)));
  }

 private:
  std::optional<Fn> fn_;
};

// All of a pending Then in one allocation: the continuation, its task, and the next state.
template <class In, class Out, class Fn>
class ThenNode final : public ComputedState<Out, Fn>, public Receiver<In, ThenNode<In, Out, Fn>> {
 public:
  explicit ThenNode(Fn&& fn) : ComputedState<Out, Fn>(std::move(fn)) {}
  void Receive(Result<In>&& result) noexcept { this->Compute(std::move(result)); }
};

template <class T, class Fn>
class CallbackNode final : public Receiver<T, CallbackNode<T, Fn>>, public Pooled {
 public:
  explicit CallbackNode(Fn&& fn) : fn_(std::move(fn)) {}

  void Receive(Result<T>&& result) noexcept {
    InvokeDetached(fn_, std::move(result));
    delete this;
  }

 private:
  Fn fn_;
};

// The errors that futures themselves report.
absl::Status DroppedPromiseError();
absl::Status ConsumedFutureError();

}  // namespace tandem::internal
