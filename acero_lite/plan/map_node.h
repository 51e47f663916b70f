// The base of nodes that turn each batch into one batch, on the spot.
#pragma once

#include <optional>

#include "tandem/acero_lite/plan/exec_node.h"

namespace tandem::acero_lite {

class MapNode : public ExecNode {
 public:
  // Takes one input, and keeps its order.
  MapNode(ExecPlan& plan, NodeTraits traits);

  Status StartProducing() override;
  Status InputReceived(ExecNode* input, Batch batch) final;
  Status InputFinished(ExecNode* /*input*/, std::int64_t total_batches) final {
    return PushFinished(total_batches);
  }

 protected:
  // Called concurrently, and never for an empty batch. A result with no rows needs no columns.
  virtual StatusOr<Batch> Map(Batch batch) = 0;

 private:
  Batch empty_;
};

}  // namespace tandem::acero_lite
