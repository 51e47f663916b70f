#include "tandem/scheduler/throttle_queue.h"

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <utility>

namespace tandem {
namespace {

class FifoQueue final : public ThrottleQueue {
 public:
  bool empty() const override { return tasks_.empty(); }
  void Push(std::unique_ptr<AsyncTask> task) override { tasks_.push_back(std::move(task)); }
  const AsyncTask& Peek() const override { return *tasks_.front(); }

  std::unique_ptr<AsyncTask> Pop() override {
    std::unique_ptr<AsyncTask> task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

 private:
  std::deque<std::unique_ptr<AsyncTask>> tasks_;
};

class PriorityQueue final : public ThrottleQueue {
 public:
  bool empty() const override { return tasks_.empty(); }

  void Push(std::unique_ptr<AsyncTask> task) override {
    const std::int64_t priority = task->options().priority;
    tasks_.emplace(priority, std::move(task));  // Goes after its equals.
  }

  const AsyncTask& Peek() const override { return *tasks_.begin()->second; }

  std::unique_ptr<AsyncTask> Pop() override {
    return std::move(tasks_.extract(tasks_.begin()).mapped());
  }

 private:
  std::multimap<std::int64_t, std::unique_ptr<AsyncTask>, std::greater<>> tasks_;
};

}  // namespace

std::unique_ptr<ThrottleQueue> MakeFifoQueue() { return std::make_unique<FifoQueue>(); }
std::unique_ptr<ThrottleQueue> MakePriorityQueue() { return std::make_unique<PriorityQueue>(); }

}  // namespace tandem
