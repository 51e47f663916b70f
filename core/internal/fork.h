// Tells objects that own threads when a fork has left them without any.
#pragma once

#include <atomic>
#include <memory>

namespace tandem::internal {

class ForkWitness {
 public:
  ForkWitness();

  // Whether this is a forked copy of the process that made the witness.
  bool forked() const { return born_in_ != generation_.load(std::memory_order_relaxed); }

 private:
  static inline std::atomic<int> generation_ = 0;
  int born_in_;
};

// A T made on first use in each process, and never destroyed. Racing first users may each
// construct one, of which all but one are discarded.
template <class T>
T& PerProcess() {
  struct Instance {
    ForkWitness witness;
    T value;
  };
  static constinit std::atomic<Instance*> current = nullptr;
  Instance* seen = current.load();
  if (seen != nullptr && !seen->witness.forked()) return seen->value;
  auto fresh = std::make_unique<Instance>();
  return current.compare_exchange_strong(seen, fresh.get()) ? fresh.release()->value : seen->value;
}

}  // namespace tandem::internal
