#include "tandem/core/stop_token.h"

#include <thread>
#include <utility>

#include "tandem/core/internal/invoke.h"
#include "tandem/core/internal/thread_context.h"

namespace tandem {

StopCallback::StopCallback(const StopToken& token, Function function) {
  if (token.state_ == nullptr) return;
  registration_ = std::make_unique<std::stop_callback<Call>>(token.state_->source.get_token(),
                                                             Call{token, std::move(function)});
}

void StopCallback::Call::operator()() noexcept {
  Function running = std::move(function);  // It may destroy this object.
  ++internal::this_thread.stop_callbacks;
  internal::InvokeDetached(running, token.status());
  --internal::this_thread.stop_callbacks;
}

StopSource::StopSource() { token_.state_ = std::make_shared<internal::StopState>(); }

void StopSource::RequestStop(absl::Status reason) const {
  const auto state = token_.state_;  // A callback may destroy this source.
  if (state->claimed.test_and_set()) {
    // The winner is between two statements, and callers rely on the token having fired.
    while (!state->source.stop_requested()) std::this_thread::yield();
    return;
  }
  state->reason = reason.ok() ? absl::CancelledError("stop was requested") : std::move(reason);
  state->source.request_stop();
}

StopCallback StopSource::Follow(const StopToken& parent) const {
  return {parent, [source = *this](const absl::Status& reason) { source.RequestStop(reason); }};
}

}  // namespace tandem
