// The base of nodes that make batches of their own: sources and pipeline breakers. It emits them,
// honouring pause and stop, and counts them.
#pragma once

#include <optional>

#include "absl/functional/any_invocable.h"

#include "tandem/acero_lite/plan/consumer_node.h"

namespace tandem::acero_lite {

// Gives a batch per call, and then nothing. Batches without rows are passed over.
using BatchStream = absl::AnyInvocable<StatusOr<std::optional<Batch>>()>;

class ProducerNode : public ConsumerNode {
 public:
  ProducerNode(ExecPlan& plan, NodeTraits traits, int max_pending = 1);

 protected:
  // Pushes all of `stream`, parking between batches while paused, and ends early on a stop. Call it
  // on the CPU executor. An ordered node emits every unit from zero up, once each, starting them in
  // that order; they may overlap. Otherwise `unit` is ignored.
  Future<> Emit(BatchStream stream, std::int64_t unit = 0);

  // Pushes one batch, as it is and at once.
  Status EmitNow(Batch batch);

  // Call once, after everything has been emitted.
  Status FinishOutput();

 private:
  ShardedCount emitted_;
};

}  // namespace tandem::acero_lite
