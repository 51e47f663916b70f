// Runs the lock-free protocols under Relacy, which explores thread orders and the stale reads that
// the C++ memory model allows. See tests/model/check.

#include <iostream>

#include "tandem/backends/internal/idle_gate.h"
#include "tandem/backends/internal/shared_queue.h"
#include "tandem/backends/internal/stealing_deque.h"
#include "tandem/core/internal/rendezvous.h"

namespace tandem::internal {
namespace {

// Relacy reports any access to `payload` or `takes` that the protocol fails to order.
struct Node {
  Atomic<Node*> next;
  rl::var<int> payload;
  int takes = 0;

  Node* Filled() {
    payload(RL_INFO) = 1;
    return this;
  }
};

void Take(Node* node) {
  if (node != nullptr) node->takes += node->payload(RL_INFO);
}

// A continuation runs once, and sees both the result and its own captures.
struct Continuation : rl::test_suite<Continuation, 2> {
  Rendezvous rendezvous;
  Node result;
  Node captures;

  void thread(unsigned index) {
    (index == 0 ? result : captures).Filled();
    if (index == 0 ? rendezvous.Publish() != Rendezvous::kEmpty
                   : !rendezvous.TrySubscribe(Rendezvous::kContinuation)) {
      Take(&result);
      Take(&captures);
    }
  }
  void after() const { RL_ASSERT(result.takes == 1); }
};

// A waiter that times out either withdraws or is woken, never both.
struct TimedWait : rl::test_suite<TimedWait, 2> {
  Rendezvous rendezvous;
  Node result;
  bool wakes = false;
  bool expects_waking = false;

  void thread(unsigned index) {
    if (index == 0) {
      result.Filled();
      wakes = rendezvous.Publish() == Rendezvous::kWaiter;
      return;
    }
    expects_waking = rendezvous.TrySubscribe(Rendezvous::kWaiter) &&
                     !rendezvous.TryUnsubscribe(Rendezvous::kWaiter);
    if (rendezvous.ready()) Take(&result);
  }
  void after() const { RL_ASSERT(wakes == expects_waking); }
};

// With two producers and two consumers, each node is taken once.
struct Queue : rl::test_suite<Queue, 4> {
  SharedQueue<Node> queue;
  std::array<Node, 4> nodes;

  void thread(unsigned index) {
    for (const unsigned turn : {0, 2}) {
      index < 2 ? queue.Push(nodes[index + turn].Filled()) : Take(queue.TryPop());
    }
  }
  void after() {
    while (Node* node = queue.TryPop()) Take(node);
    RL_ASSERT(queue.empty());
    for (const Node& node : nodes) RL_ASSERT(node.takes == 1);
  }
};

// Likewise with an owner and two thieves, on a deque small enough to fill and wrap.
struct Deque : rl::test_suite<Deque, 3> {
  StealingDeque<Node, 2> deque;
  std::array<Node, 4> nodes;

  void thread(unsigned index) {
    if (index != 0) {
      Take(deque.TrySteal());
      Take(deque.TrySteal());
      return;
    }
    for (Node& node : nodes) {
      if (!deque.TryPush(node.Filled())) Take(&node);
      if (&node == &nodes[1]) Take(deque.TryPop());
    }
    while (!deque.empty()) Take(deque.TryPop());
  }
  void after() const {
    for (const Node& node : nodes) RL_ASSERT(node.takes == 1);
  }
};

// A producer queues tasks while a worker, which was searching, finds one or gives up. Either
// somebody is woken or the worker has seen the last task.
struct Sleep : rl::test_suite<Sleep, 2> {
  IdleGate gate{2};
  Atomic<int> queued;
  int wakes = 0;

  void before() { RL_ASSERT(gate.ShouldWake() == Wake::kOne); }
  void thread(unsigned index) {
    const auto has_work = [&] { return queued.load(std::memory_order_relaxed) > 0; };
    Wake wake = Wake::kNobody;
    if (index == 0) {
      queued.store(1, std::memory_order_relaxed);
      wake = gate.ShouldWake();
    } else {
      wake = rl::rand(2) == 0 ? gate.GaveUp(has_work) : gate.FoundWork(has_work);
    }
    wakes += static_cast<int>(wake == Wake::kOne);
  }
  void after() const { RL_ASSERT(wakes == 1); }
};

template <class Suite>
bool Holds(const char* name, rl::scheduler_type_e search) {
  std::ostream nowhere(nullptr);
  rl::test_params parameters;
  parameters.search_type = search;
  parameters.iteration_count = 300'000;
  parameters.progress_stream = &nowhere;
  if (rl::simulate<Suite>(parameters)) return true;
  std::cout << name << " fails\n";
  return false;
}

}  // namespace
}  // namespace tandem::internal

int main() {
  namespace model = tandem::internal;
  const bool all_hold = model::Holds<model::Continuation>("Continuation", rl::sched_full) &&
                        model::Holds<model::TimedWait>("TimedWait", rl::sched_full) &&
                        model::Holds<model::Sleep>("Sleep", rl::sched_full) &&
                        model::Holds<model::Queue>("Queue", rl::sched_random) &&
                        model::Holds<model::Deque>("Deque", rl::sched_random);
  return all_hold ? 0 : 1;
}
