// Cooperative cancellation: a source fires once, with a reason that its tokens report.
//
//   StopSource source;
//   Future<int> sum = cpu.Submit([](const StopToken& stop) { ... }, {.stop = source.token()});
//   source.RequestStop();
//
// Threading: sources and tokens are cheap to copy, and any thread may use them. From a signal
//            handler, go through SignalStop.
#pragma once

#include <atomic>
#include <memory>
#include <stop_token>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"

namespace tandem {

namespace internal {
struct StopState {
  std::atomic_flag claimed;
  absl::Status reason;  // Written by whoever set `claimed`, before `source` fires.
  std::stop_source source;
};
}  // namespace internal

class StopToken {
 public:
  // A token that never fires.
  StopToken() = default;

  bool stop_requested() const { return state_ != nullptr && state_->source.stop_requested(); }

  // OK until the source fires, and its reason from then on.
  absl::Status status() const { return stop_requested() ? state_->reason : absl::OkStatus(); }

 private:
  friend class StopSource;
  friend class StopCallback;

  std::shared_ptr<internal::StopState> state_;
};

// Calls a function when a token fires: on the firing thread, or in the constructor if it already
// has. Destruction deregisters it, and waits for a call in progress on another thread. The function
// may destroy its own StopCallback.
class StopCallback {
 public:
  using Function = absl::AnyInvocable<void(const absl::Status& reason)>;

  StopCallback() = default;
  StopCallback(const StopToken& token, Function function);

 private:
  struct Call {
    void operator()() noexcept;
    StopToken token;
    Function function;
  };

  std::unique_ptr<std::stop_callback<Call>> registration_;
};

class StopSource {
 public:
  StopSource();

  StopToken token() const { return token_; }

  // Runs the registered callbacks here. The first reason wins, and an OK one means Cancelled.
  void RequestStop(absl::Status reason = absl::OkStatus()) const;

  // Fires this source when `parent` fires, for as long as the returned link lives.
  [[nodiscard]] StopCallback Follow(const StopToken& parent) const;

 private:
  StopToken token_;
};

}  // namespace tandem
