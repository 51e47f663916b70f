#include "tandem/acero_lite/plan/exec_plan.h"

#include <ranges>

namespace tandem::acero_lite {

// Consumers first, since they may still hold their inputs paused.
ExecPlan::~ExecPlan() {
  for (const auto& node : nodes_) node->stopped_ = true;
  while (!nodes_.empty()) nodes_.pop_back();
}

Status ExecPlan::Validate() {
  if (nodes_.empty()) return UsageError("the plan has no nodes");
  for (const auto& node : nodes_) node->output_ = nullptr;
  for (const auto& node : nodes_) {
    for (const NodeInput& input : node->inputs_) {
      if (input.node == nullptr || &input.node->plan() != this || input.node->schema() == nullptr) {
        return UsageError("node '", node->label(),
                          "' has an input that is not a producer in this plan");
      }
      if (std::exchange(input.node->output_, node.get()) != nullptr) {
        return UsageError("node '", input.node->label(), "' has more than one consumer");
      }
    }
  }
  for (const auto& node : nodes_) {
    if (node->output_ == nullptr && !node->side_sink_ &&
        (node != nodes_.back() || node->schema() != nullptr)) {
      return UsageError("node '", node->label(),
                        "' has no consumer; a plan ends in exactly one sink");
    }
  }
  context_.stats().plan = nodes_.back()->report_;
  return context_.budget().CheckFloors();
}

Status ExecPlan::StartNodes() {
  for (const auto& node : nodes_ | std::views::reverse) {
    TANDEM_RETURN_IF_ERROR(Annotate(node->StartProducing(), node->label()));
  }
  return absl::OkStatus();
}

Future<> ExecPlan::Run() {
  TANDEM_RETURN_IF_ERROR(Validate());
  const auto start = [this](AsyncTaskScheduler& scheduler) {
    scheduler_ = scheduler.shared_from_this();
    return context_.cpu().Submit([this] { return StartNodes(); }, {.name = "start plan"});
  };
  const auto stop_nodes = [this](const Status& reason) {
    context_.RequestStop(reason);
    for (const auto& node : nodes_ | std::views::reverse) node->StopProducing();
  };
  return AsyncTaskScheduler::Make(start, {.stop = context_.stop_token(), .on_abort = stop_nodes})
      .Then([this] {
        if (nodes_.back()->complete_) return absl::OkStatus();
        if (context_.stop_token().stop_requested()) return context_.stop_token().status();
        return absl::InternalError("the plan ran out of work before its sink had every batch");
      });
}

}  // namespace tandem::acero_lite
