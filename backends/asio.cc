#include "tandem/backends/asio.h"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "boost/asio/bind_allocator.hpp"
#include "boost/asio/executor_work_guard.hpp"
#include "boost/asio/io_context.hpp"
#include "boost/asio/post.hpp"

#include "tandem/core/thread.h"

namespace tandem {
namespace {

namespace asio = boost::asio;

// Asio wraps each handler in an allocation of its own, of which it recycles only a few.
template <class T>
struct NodeAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming)

  NodeAllocator() = default;
  template <class Other>
  NodeAllocator(NodeAllocator<Other> /*other*/) {}

  T* allocate(std::size_t count) {
    return static_cast<T*>(internal::NodePool::Allocate(count * sizeof(T)));
  }
  void deallocate(T* memory, std::size_t count) {
    internal::NodePool::Free(memory, count * sizeof(T));
  }
  bool operator==(const NodeAllocator&) const = default;
};

template <class Handler>
void PostTo(asio::io_context& context, Handler handler) {
  asio::post(context, asio::bind_allocator(NodeAllocator<char>(), std::move(handler)));
}

// Timers stay on the shared alarm thread: on the context, a deadline could not fire while the tasks
// that it is meant to stop hold every thread.
class ContextExecutor : public Executor {
 public:
  std::string_view name() const final { return kAsioBackend.name; }
  virtual asio::io_context& context() = 0;
};

class OwnContextExecutor final : public ContextExecutor {
 public:
  OwnContextExecutor(int capacity, const ExecutorOptions& options)
      : thread_name_(options.ThreadName()),
        search_time_(options.SearchTime()),
        capacity_(capacity) {}

  asio::io_context& context() override { return context_; }
  int capacity() const override { return capacity_; }
  Capabilities capabilities() const override {
    return {.starts_in_order = true, .resizable = true};
  }

  // Starts threads until there are `wanted`, or the capacity. If the system has no more to give,
  // the capacity shrinks to match.
  absl::Status GrowTo(int wanted) {
    const std::scoped_lock lock(mutex_);
    while (started_ < std::min(wanted, capacity_.load())) {
      absl::StatusOr<std::thread> thread =
          StartThread(thread_name_, [this, index = started_.load()] { Work(index); });
      if (!thread.ok()) {
        capacity_ = started_.load();
        return thread.status();
      }
      threads_.push_back(*std::move(thread));
      ++started_;
    }
    return absl::OkStatus();
  }

 private:
  void Enqueue(Task* task) noexcept override {
    if (started_.load(std::memory_order_relaxed) >= capacity_.load(std::memory_order_relaxed)) {
      return PostTo(context_, [this, task] { Execute(task); });
    }
    // Demand is counted only while there are threads left to start.
    GrowTo(++demand_).IgnoreError();
    PostTo(context_, [this, task] {
      Execute(task);
      --demand_;
    });
  }

  void Work(int index) {
    while (!context_.stopped()) {
      while (index < capacity_.load(std::memory_order_relaxed) && RunOneHandler()) {
      }
      std::unique_lock lock(mutex_);
      resized_.wait(lock, [&] { return index < capacity_ || context_.stopped(); });
    }
  }

  // Tasks never throw, but users' own handlers on this context may.
  bool RunOneHandler() {
    try {
      return TryPoll() || context_.run_one() > 0;
    } catch (...) {
      internal::ReportUnobserved(internal::StatusFromCurrentException());
      return true;
    }
  }

  // A thread that went straight to sleep would cost every producer a system call to wake it.
  bool TryPoll() {
    if (context_.poll_one() > 0) return true;
    for (const TimePoint deadline = Clock::now() + search_time_; Clock::now() < deadline;) {
      std::this_thread::yield();
      if (context_.poll_one() > 0) return true;
    }
    return false;
  }

  absl::Status Resize(int capacity) override {
    {
      const std::scoped_lock lock(mutex_);
      // Surplus threads notice only after a handler, so give each an empty one.
      for (int i = capacity; i < started_; ++i) PostTo(context_, [] {});
      capacity_ = capacity;
    }
    resized_.notify_all();
    // Tasks queued while the pool was full were not counted as demand.
    return GrowTo(idle() ? 1 : capacity);
  }

  void JoinThreads() override {
    {
      const std::scoped_lock lock(mutex_);
      context_.stop();
    }
    resized_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  const std::string_view thread_name_;
  const Duration search_time_;
  asio::io_context context_;
  asio::executor_work_guard<asio::io_context::executor_type> keep_running_{context_.get_executor()};
  std::atomic<int> demand_ = 0;

  std::mutex mutex_;  // Guards writes to all below.
  std::condition_variable resized_;
  std::vector<std::thread> threads_;
  alignas(internal::kCacheLineBytes) std::atomic<int> started_ = 0;
  std::atomic<int> capacity_;
};

// The context gets only a ticket for each task, so tasks can be taken back from a stopped one.
class AdoptedContextExecutor final : public ContextExecutor {
 public:
  AdoptedContextExecutor(asio::io_context& context, const AdoptedContextOptions& options)
      : context_(context), options_(options) {}

  asio::io_context& context() override { return context_; }
  int capacity() const override { return options_.threads; }

  Capabilities capabilities() const override {
    return {.starts_in_order = true, .may_block = options_.may_block};
  }

 private:
  struct Backlog {
    Task* TryPop() {
      const std::scoped_lock lock(mutex);
      if (tasks.empty()) return nullptr;
      Task* task = tasks.front();
      tasks.pop_front();
      return task;
    }

    std::mutex mutex;
    std::deque<Task*> tasks;
  };

  void Enqueue(Task* task) noexcept override {
    {
      const std::scoped_lock lock(backlog_->mutex);
      backlog_->tasks.push_back(task);
    }
    // A ticket may outlive the executor, but then there is no task for it to find.
    PostTo(context_, [this, backlog = backlog_] {
      if (Task* oldest = backlog->TryPop()) Execute(oldest);
    });
  }

  void AssistShutdown() override {
    if (context_.get_executor().running_in_this_thread()) {
      // Shutting down from one of the application's handlers: nobody else may be there to drain.
      while (Task* task = backlog_->TryPop()) Execute(task);
    } else if (context_.stopped() || cancelling()) {
      while (Task* task = backlog_->TryPop()) Discard(task, ShutdownError());
    }
  }

  asio::io_context& context_;
  const AdoptedContextOptions options_;
  std::shared_ptr<Backlog> backlog_ = std::make_shared<Backlog>();
};

}  // namespace

MadeExecutor MakeAsioExecutor(const ExecutorOptions& options) {
  const absl::StatusOr<int> capacity = options.Capacity();
  if (!capacity.ok()) return capacity.status();
  auto executor = Executor::Make<OwnContextExecutor>(*capacity, options);
  if (absl::Status started = executor->GrowTo(1); !started.ok()) return started;
  return executor;
}

asio::io_context* IoContextOf(Executor& executor) {
  auto* ours = dynamic_cast<ContextExecutor*>(&executor);
  return ours == nullptr ? nullptr : &ours->context();
}

std::shared_ptr<Executor> AdoptIoContext(asio::io_context& context,
                                         const AdoptedContextOptions& options) {
  return Executor::Make<AdoptedContextExecutor>(context, options);
}

constinit const Backend kAsioBackend = {
    .name = "asio", .serves_cpu = true, .serves_io = true, .make_executor = MakeAsioExecutor};

}  // namespace tandem
