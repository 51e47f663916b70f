#include "tandem/acero_lite/plan/producer_node.h"

namespace tandem::acero_lite {

ProducerNode::ProducerNode(ExecPlan& plan, NodeTraits traits, int max_pending)
    : ConsumerNode(plan, std::move(traits), max_pending), emitted_(context().threads()) {}

Future<> ProducerNode::Emit(BatchStream stream, std::int64_t unit) {
  Position position{.unit = ordered() ? unit : 0, .ends_unit = false};
  while (true) {
    TANDEM_CO_RETURN_IF_ERROR(co_await AwaitTurn(position.unit));
    if (stopped()) co_return absl::OkStatus();
    TANDEM_CO_ASSIGN_OR_RETURN(std::optional<Batch> batch, Timed(std::ref(stream)));
    if (!batch) break;
    if (batch->rows == 0) continue;
    batch->position = position;
    ++position.part;
    TANDEM_CO_RETURN_IF_ERROR(EmitNow(*std::move(batch)));
  }
  if (!ordered()) co_return absl::OkStatus();
  // Only now is the unit known to have ended, so an empty batch says so.
  TANDEM_CO_ASSIGN_OR_RETURN(Batch last, Batch::Empty(*schema(), pool()));
  last.position = {.unit = unit, .part = position.part, .ends_unit = true};
  co_return EmitNow(std::move(last));
}

Status ProducerNode::EmitNow(Batch batch) {
  emitted_.Add(1);
  return Push(std::move(batch));
}

Status ProducerNode::FinishOutput() {
  return stopped() ? absl::OkStatus() : PushFinished(emitted_.Sum());
}

}  // namespace tandem::acero_lite
