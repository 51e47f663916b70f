#include "tandem/acero_lite/plan/exec_node.h"

#include <algorithm>

#include "tandem/acero_lite/data/gather.h"
#include "tandem/acero_lite/plan/exec_plan.h"

namespace tandem::acero_lite {
namespace {

// Charges the time since the last switch to the node that was running, which it returns.
NodeReport* SwitchTimerTo(NodeReport* next) {
  thread_local NodeReport* running = nullptr;
  thread_local TimePoint since;
  const TimePoint now = Clock::now();
  if (running != nullptr) running->busy_nanos += (now - since).count();
  since = now;
  return std::exchange(running, next);
}

}  // namespace

ExecNode::Timer::Timer(const ExecNode& node) : active_(node.context().options().analyze) {
  if (active_) outer_ = SwitchTimerTo(&node.report());
}

ExecNode::Timer::~Timer() {
  if (active_) SwitchTimerTo(outer_);
}

ExecNode::ExecNode(ExecPlan& plan, NodeTraits traits)
    : plan_(plan),
      context_(plan.context()),
      schema_(std::move(traits.schema)),
      ordered_(traits.ordered),
      accepts_codes_(traits.accepts_codes),
      runs_to_end_(traits.runs_to_end),
      side_sink_(traits.side_sink),
      report_(std::make_shared<NodeReport>(std::move(traits.label), std::move(traits.detail))) {
  for (const NodeInput& input : traits.inputs) {
    inputs_.push_back({input});
    if (input.node != nullptr) ShowAsInput(*input.node);
  }
}

Status ExecNode::Push(Batch batch) {
  if (context_.options().analyze) {
    report_->rows += batch.rows;
    if (output_->schema_ == nullptr) output_->report_->rows += batch.rows;
  }
  if (!output_->accepts_codes_) TANDEM_RETURN_IF_ERROR(Flatten(batch, pool()));
  const Timer timer(*output_);
  return output_->InputReceived(this, std::move(batch));
}

Status ExecNode::PushFinished(std::int64_t total_batches) {
  return output_->InputFinished(this, total_batches);
}

void ExecNode::PauseProducing(std::int64_t counter, std::int64_t from_unit) {
  const std::scoped_lock lock(mutex_);
  if (counter <= newest_counter_) return;
  newest_counter_ = counter;
  requested_from_ = from_unit;
  UpdatePause();
}

void ExecNode::RelayPause(std::int64_t from_unit) {
  const std::scoped_lock lock(mutex_);
  relayed_from_ = from_unit;
  UpdatePause();
}

void ExecNode::UpdatePause() {
  if (stopped()) return;
  SetPausedFrom(unwanted_ ? kNoUnit : std::min(requested_from_, relayed_from_));
  UpdateInputs();
}

void ExecNode::StopProducing() {
  if (runs_to_end_ && !context_.stop_token().stop_requested()) {
    const std::scoped_lock lock(mutex_);
    unwanted_ = true;
    return UpdatePause();
  }
  {
    const std::scoped_lock lock(mutex_);
    if (stopped_.exchange(true)) return;
    SetPausedFrom(kNoUnit);
  }
  OnStop();
  for (const Input& input : inputs_) input.node->StopProducing();
}

ExecNode::InputHold ExecNode::HoldInput(int index) {
  const auto add = [this, index](int holds) {
    const std::scoped_lock lock(mutex_);
    inputs_[index].holds += holds;
    UpdateInputs();
  };
  add(1);
  return {this, [add](void*) { add(-1); }};
}

void ExecNode::HoldInputFrom(std::int64_t unit) {
  const std::scoped_lock lock(mutex_);
  held_from_ = unit;
  UpdateInputs();
}

void ExecNode::UpdateInputs() {
  for (Input& input : inputs_) {
    std::int64_t from = input.streams ? paused_from_.load() : kNoUnit;
    if (&input == inputs_.data()) from = std::min(from, held_from_);
    if (input.holds > 0) from = 0;
    if (std::exchange(input.paused_from, from) != from && !stopped()) input.node->RelayPause(from);
  }
}

void ExecNode::SetPausedFrom(std::int64_t unit) {
  const std::int64_t before = paused_from_.exchange(unit);
  if (before != 0 && unit == 0) paused_since_ = Clock::now();
  if (before == 0 && unit != 0) report_->paused_nanos += (Clock::now() - paused_since_).count();
  WakeWaiters();
}

void ExecNode::WakeWaiters() {
  std::erase_if(waiters_, [&](Waiter& waiter) {
    if (waiter.unit >= paused_from_) return false;
    // In a task of its own: the waiter has a unit to get through, and this thread holds locks.
    context_.cpu()
        .Spawn([turn = std::move(waiter.turn)]() mutable { turn.MarkFinished(); },
               {.name = "resume"})
        .IgnoreError();
    return true;
  });
}

Future<> ExecNode::AwaitTurn(std::int64_t unit) {
  if (unit < paused_from_.load(std::memory_order_relaxed)) return MakeReadyFuture();
  const std::scoped_lock lock(mutex_);
  if (unit < paused_from_) return MakeReadyFuture();
  Future<> turn = waiters_.emplace_back(unit).turn.GetFuture();
  if (!IsTracing()) return turn;
  return std::move(turn).Then([wait = std::make_unique<TraceWait>(TraceName("paused"))] {});
}

}  // namespace tandem::acero_lite
