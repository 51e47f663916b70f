#include "tandem/core/internal/future_state.h"

#include "tandem/core/internal/notification.h"

namespace tandem::internal {
namespace {

template <class T>
T* AddressOf(Rendezvous::Subscriber subscriber) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the word holds a tagged pointer.
  return reinterpret_cast<T*>(subscriber & ~Rendezvous::kKindMask);
}

}  // namespace

void StateBase::Publish() noexcept {
  const Rendezvous::Subscriber subscriber = rendezvous_.Publish();
  switch (subscriber & Rendezvous::kKindMask) {
    case Rendezvous::kContinuation: {
      auto* continuation = AddressOf<Continuation>(subscriber);
      return Dispatch(continuation, continuation->executor);
    }
    case Rendezvous::kWaiter:
      return AddressOf<Notification>(subscriber)->Notify();
    case Rendezvous::kDropped:
      delete this;
      return;
    default:
      return;
  }
}

bool StateBase::WaitFor(Duration timeout) {
  Notification published;
  const auto waiter = reinterpret_cast<Rendezvous::Subscriber>(&published) | Rendezvous::kWaiter;
  if (!rendezvous_.TrySubscribe(waiter)) return true;
  if (published.WaitFor(timeout)) return true;
  return !rendezvous_.TryUnsubscribe(waiter) && published.WaitFor();
}

absl::Status DroppedPromiseError() {
  return absl::AbortedError("the promise was dropped before it was finished");
}

absl::Status ConsumedFutureError() {
  return absl::FailedPreconditionError("the future is empty: it was moved from or consumed");
}

}  // namespace tandem::internal
