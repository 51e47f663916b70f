#include "tandem/core/signal_stop.h"

#include <utility>

namespace tandem {

SignalStop::SignalStop(StopSource source, absl::Status reason) {
  sem_init(&wake_, /*pshared=*/0, /*value=*/0);
  relay_ = std::thread([this, source = std::move(source), reason = std::move(reason)] {
    while (sem_wait(&wake_) != 0) {
      // Interrupted by a signal.
    }
    if (fired_) source.RequestStop(reason);
  });
}

SignalStop::~SignalStop() {
  sem_post(&wake_);
  relay_.join();
  sem_destroy(&wake_);
}

void SignalStop::Fire() noexcept {
  fired_ = true;
  sem_post(&wake_);
}

}  // namespace tandem
