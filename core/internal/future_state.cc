#include "tandem/core/internal/future_state.h"

#include "absl/synchronization/notification.h"
#include "absl/time/time.h"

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
      return AddressOf<absl::Notification>(subscriber)->Notify();
    case Rendezvous::kDropped:
      delete this;
      return;
    default:
      return;
  }
}

bool StateBase::WaitFor(Duration timeout) {
  absl::Notification published;  // Safe to destroy as soon as a wait on it returns.
  const auto waiter = reinterpret_cast<Rendezvous::Subscriber>(&published) | Rendezvous::kWaiter;
  if (!rendezvous_.TrySubscribe(waiter)) return true;
  if (timeout != Duration::max() &&
      !published.WaitForNotificationWithTimeout(absl::FromChrono(timeout)) &&
      rendezvous_.TryUnsubscribe(waiter)) {
    return false;
  }
  published.WaitForNotification();
  return true;
}

absl::Status DroppedPromiseError() {
  return absl::AbortedError("the promise was dropped before it was finished");
}

absl::Status ConsumedFutureError() {
  return absl::FailedPreconditionError("the future is empty: it was moved from or consumed");
}

}  // namespace tandem::internal
