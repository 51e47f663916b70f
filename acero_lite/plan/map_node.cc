#include "tandem/acero_lite/plan/map_node.h"

namespace tandem::acero_lite {
namespace {

NodeTraits KeepingOrder(NodeTraits traits) {
  traits.ordered = traits.inputs.at(0).node != nullptr && traits.inputs[0].node->ordered();
  return traits;
}

}  // namespace

MapNode::MapNode(ExecPlan& plan, NodeTraits traits)
    : ExecNode(plan, KeepingOrder(std::move(traits))) {}

Status MapNode::StartProducing() {
  TANDEM_ASSIGN_OR_RETURN(empty_, Batch::Empty(*schema(), pool()));
  return absl::OkStatus();
}

Status MapNode::InputReceived(ExecNode* /*input*/, Batch batch) {
  if (stopped()) return absl::OkStatus();
  const Position position = batch.position;
  if (batch.rows > 0) {
    TANDEM_ASSIGN_OR_RETURN(batch, Map(std::move(batch)));
  }
  if (batch.rows == 0) batch = empty_;  // It still goes on, to be counted and to keep its place.
  batch.position = position;
  return Push(std::move(batch));
}

}  // namespace tandem::acero_lite
