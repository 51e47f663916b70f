#include "tandem/core/internal/fork.h"

#include <pthread.h>

namespace tandem::internal {

ForkWitness::ForkWitness() {
  [[maybe_unused]] static const int kRegistered =
      pthread_atfork(nullptr, nullptr, [] { ++generation_; });
  born_in_ = generation_;
}

}  // namespace tandem::internal
