// One step of a running plan. Batches are pushed from sources to the sink, on the producer's
// thread; pause and stop travel the other way.
//
// Most nodes derive from MapNode or ProducerNode, which do the bookkeeping that this contract
// needs:
//
// Order:     consumers start before producers. InputReceived may be called concurrently, out of
//            order and after a stop, and InputFinished may come before the last batch.
// Threading: every call is made on the CPU executor, within a task of the plan's scheduler, except
//            the pause, resume and stop that come from the plan's consumer. Nothing may block.
// Failure:   an error from any call fails the plan.
#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "tandem/acero_lite/plan/query_context.h"

namespace tandem::acero_lite {

class ExecNode;
class ExecPlan;

struct NodeInput {
  ExecNode* node;
  // False if the node reads all of this input before it emits, so its own pauses need not travel
  // on.
  bool streams = true;
};

struct NodeTraits {
  std::string label;  // Names the node in errors and in `explain`.
  std::string detail;
  std::vector<NodeInput> inputs;
  SchemaPtr schema;  // Of its output, in working types. Null for a sink.
  // Its output's positions form an ordered stream. See Position.
  bool ordered = false;
  // Otherwise coded columns are flattened before they arrive.
  bool accepts_codes = false;
  // It has an effect of its own, so it carries on when its consumer has had enough.
  bool runs_to_end = false;

  // It ends a tree of its own beside the sink's, and hands its rows on by other means.
  bool side_sink = false;
};

class ExecNode {
 public:
  ExecNode(ExecPlan& plan, NodeTraits traits);
  ExecNode(const ExecNode&) = delete;
  ExecNode& operator=(const ExecNode&) = delete;
  virtual ~ExecNode() = default;

  const std::string& label() const { return report_->label; }
  const SchemaPtr& schema() const { return schema_; }
  bool ordered() const { return ordered_; }
  ExecNode& input(int index = 0) const { return *inputs_[index].node; }
  int input_count() const { return static_cast<int>(inputs_.size()); }
  ExecPlan& plan() const { return plan_; }
  QueryContext& context() const { return context_; }
  Pool* pool() const { return context_.pool(); }
  NodeReport& report() const { return *report_; }

  // Has `explain` draw `other` beneath this node.
  void ShowAsInput(const ExecNode& other) { report_->inputs.push_back(other.report_); }

  virtual Status StartProducing() { return absl::OkStatus(); }
  virtual Status InputReceived(ExecNode* input, Batch batch) = 0;
  virtual Status InputFinished(ExecNode* input, std::int64_t total_batches) = 0;

  // Of these two, the call with the highest `counter` wins, in whatever order they arrive. Units
  // before `from_unit` may go on, which lets a consumer that is restoring order get the one it
  // needs.
  void PauseProducing(std::int64_t counter, std::int64_t from_unit = 0);
  void ResumeProducing(std::int64_t counter) { PauseProducing(counter, kNoUnit); }

  // No more output is wanted, from this node or those before it. May be repeated.
  void StopProducing();
  bool stopped() const { return stopped_.load(std::memory_order_acquire); }

  // Pauses an input for the node's own reasons, for as long as the result lives.
  using InputHold = std::shared_ptr<void>;
  [[nodiscard]] InputHold HoldInput(int index = 0);

  // Pauses the first input from a unit on. Calls must not race; kNoUnit lifts it.
  static constexpr std::int64_t kNoUnit = std::numeric_limits<std::int64_t>::max();
  void HoldInputFrom(std::int64_t unit);

  // Counts the time until its destruction as this node's, less what nested timers take.
  class Timer {
   public:
    explicit Timer(const ExecNode& node);
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer();

   private:
    bool active_;
    NodeReport* outer_ = nullptr;
  };

 protected:
  // Hand a batch, or the final count of them, to the consumer.
  Status Push(Batch batch);
  Status PushFinished(std::int64_t total_batches);

  // Completes when `unit` is not paused, or the node has stopped; after a wait, in a new CPU task.
  Future<> AwaitTurn(std::int64_t unit = 0);

  // Called once, on whichever thread stops the node.
  virtual void OnStop() {}

  // A sink says so here, which lets the plan tell completion from a lost batch.
  void MarkComplete() { complete_ = true; }

 private:
  friend ExecPlan;

  struct Input : NodeInput {
    int holds = 0;
    std::int64_t paused_from = kNoUnit;  // As last requested.
  };
  struct Waiter {
    std::int64_t unit;
    Promise<> turn;
  };

  // What the consumer's holds and own pauses come to. Its lock orders these calls, so they need no
  // counter, and leave those of PauseProducing to a node's author.
  void RelayPause(std::int64_t from_unit);

  // These need mutex_. Locks are taken from the sink towards the sources, never the other way.
  void UpdateInputs();
  void UpdatePause();
  void WakeWaiters();
  void SetPausedFrom(std::int64_t unit);

  ExecPlan& plan_;
  QueryContext& context_;
  const SchemaPtr schema_;
  const bool ordered_;
  const bool accepts_codes_;
  const bool runs_to_end_;
  const bool side_sink_;
  const std::shared_ptr<NodeReport> report_;
  ExecNode* output_ = nullptr;
  std::atomic<bool> complete_ = false;

  std::mutex mutex_;  // Guards writes to all below.
  std::vector<Input> inputs_;
  std::atomic<bool> stopped_ = false;
  std::atomic<std::int64_t> paused_from_ = kNoUnit;
  std::int64_t newest_counter_ = std::numeric_limits<std::int64_t>::min();
  std::int64_t requested_from_ = kNoUnit;
  std::int64_t relayed_from_ = kNoUnit;
  bool unwanted_ = false;  // It runs to its end, though its consumer has stopped.
  std::int64_t held_from_ = kNoUnit;
  std::vector<Waiter> waiters_;
  TimePoint paused_since_;
};

}  // namespace tandem::acero_lite
