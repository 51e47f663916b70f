#include "tandem/acero_lite/plan/consumer_node.h"

#include "tandem/acero_lite/plan/exec_plan.h"

namespace tandem::acero_lite {

ConsumerNode::ConsumerNode(ExecPlan& plan, NodeTraits traits, int max_pending)
    : ExecNode(plan, std::move(traits)), max_pending_(max_pending) {
  for (int i = 0; i < input_count(); ++i) counters_.emplace_back(context().threads());
}

int ConsumerNode::IndexOf(const ExecNode* input) const {
  int index = 0;
  while (&this->input(index) != input) ++index;
  return index;
}

Status ConsumerNode::InputReceived(ExecNode* input, Batch batch) {
  if (stopped()) return absl::OkStatus();
  const int index = IndexOf(input);
  Future<> consumed = Consume(index, std::move(batch));
  if (consumed.ready()) {
    TANDEM_RETURN_IF_ERROR(internal::FutureAccess::TakeReady(consumed));
    if (counters_[index].Count()) LaunchFinish(index);
    return absl::OkStatus();
  }
  // A hold rather than a task: the work has begun, so an abort must wait for it all the same.
  std::move(consumed).AddCallback(
      [this, index, open = plan().scheduler().TryHold(),
       held = ++pending_ >= max_pending_ ? HoldInput(index) : nullptr](Status status) mutable {
        --pending_;
        if (!status.ok()) plan().scheduler().Abort(std::move(status));
        held.reset();
        if (counters_[index].Count()) LaunchFinish(index);
      });
  return absl::OkStatus();
}

Status ConsumerNode::InputFinished(ExecNode* input, std::int64_t total_batches) {
  const int index = IndexOf(input);
  if (counters_[index].SetTotal(total_batches)) LaunchFinish(index);
  return absl::OkStatus();
}

Future<> ConsumerNode::Consume(int /*input*/, Batch /*batch*/) {
  return absl::UnimplementedError(absl::StrCat("node '", label(), "' has an input but no Consume"));
}

Future<> ConsumerNode::Finish(int /*input*/) { return MakeReadyFuture(); }

Future<> ConsumerNode::InParallel(TraceName name, std::int64_t count,
                                  std::function<Future<>(std::int64_t)> step) {
  return context().ForEach(name, count, context().threads(),
                           [this, step = std::move(step)](std::int64_t i) {
                             const Timer timer(*this);
                             return stopped() ? MakeReadyFuture() : step(i);
                           });
}

void ConsumerNode::LaunchFinish(int input) {
  Launch("finish input", [this, input] { return Finish(input); });
}

void ConsumerNode::Launch(TraceName name, absl::AnyInvocable<Future<>()> fn) {
  // The scheduler keeps the function, and so its captures, until the future has completed.
  plan().scheduler().AddSimpleTask(
      [this, name, fn = std::move(fn)]() mutable {
        return context().cpu().Submit(
            [this, &fn] { return stopped() ? MakeReadyFuture() : Timed(std::ref(fn)); },
            {.name = name});
      },
      {.name = name});
}

}  // namespace tandem::acero_lite
