// A tree of nodes with a sink at its root, any side sinks' trees, and the scheduler that their
// tasks run under.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "tandem/acero_lite/plan/exec_node.h"
#include "tandem/scheduler/async_task_scheduler.h"

namespace tandem::acero_lite {

class ExecPlan {
 public:
  // The context must outlive the plan.
  explicit ExecPlan(QueryContext& context) : context_(context) {}
  ExecPlan(const ExecPlan&) = delete;
  ExecPlan& operator=(const ExecPlan&) = delete;
  ~ExecPlan();

  // Makes a node from `(*this, args...)`. Its inputs must have been added already.
  template <class Node, class... Args>
  Node* Add(Args&&... args) {
    auto node = std::make_unique<Node>(*this, std::forward<Args>(args)...);
    return static_cast<Node*>(nodes_.emplace_back(std::move(node)).get());
  }

  // Connects the nodes. Fails, naming one, unless they form a tree that fits the memory limit.
  Status Validate();

  // Validates and runs the plan. When the future completes, whether in success, failure or a stop,
  // none of its tasks is left, and the plan may be destroyed.
  Future<> Run();

  QueryContext& context() const { return context_; }

  // While the plan runs. Whatever a node does outside a call made to it goes through here.
  AsyncTaskScheduler& scheduler() const { return *scheduler_; }

 private:
  Status StartNodes();

  QueryContext& context_;
  std::vector<std::unique_ptr<ExecNode>> nodes_;  // Producers before their consumers.
  std::shared_ptr<AsyncTaskScheduler> scheduler_;
};

}  // namespace tandem::acero_lite
