// A complete backend: one thread, which runs the newest task first. Executor supplies futures,
// timers, cancellation, tracing and shutdown.

#include <condition_variable>
#include <iostream>
#include <mutex>
#include <thread>
#include <vector>

#include "tandem/core/executor.h"

namespace {

class NewestFirst final : public tandem::Executor {
 public:
  std::string_view name() const override { return "newest-first"; }
  tandem::Capabilities capabilities() const override { return {.exact_capacity = true}; }
  int capacity() const override { return 1; }

 private:
  void Enqueue(tandem::Task* task) noexcept override {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(task);
    posted_.notify_one();
  }

  void JoinThreads() override {
    thread_.request_stop();
    thread_.join();
  }

  void Work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (posted_.wait(lock, stop, [this] { return !tasks_.empty(); })) {
      tandem::Task* task = tasks_.back();
      tasks_.pop_back();
      lock.unlock();
      Execute(task);
      lock.lock();
    }
  }

  std::mutex mutex_;  // Guards tasks_.
  std::condition_variable_any posted_;
  std::vector<tandem::Task*> tasks_;
  std::jthread thread_{[this](const std::stop_token& stop) { Work(stop); }};
};

}  // namespace

int main() {
  const auto executor = tandem::Executor::Make<NewestFirst>();
  const auto spawn_three = [&] {
    for (const int i : {1, 2, 3}) executor->Spawn([i] { std::cout << i; }).IgnoreError();
  };
  return executor->Spawn(spawn_three).ok() && executor->Shutdown().ok() ? 0 : 1;
}
