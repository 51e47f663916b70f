#include "tandem/backends/fifo.h"

#include "tandem/backends/internal/shared_queue.h"
#include "tandem/backends/internal/worker_pool.h"

namespace tandem {
namespace {

class FifoPool final : public internal::WorkerPool {
 public:
  using WorkerPool::WorkerPool;

  std::string_view name() const override { return kFifoBackend.name; }

  Capabilities capabilities() const override {
    return {.starts_in_order = true, .exact_capacity = true, .resizable = true};
  }

 private:
  void Enqueue(Task* task) noexcept override {
    queue_.Push(task);
    NotifyWork();
  }

  Task* TryTake() override { return queue_.TryPop(); }
  bool HasWork() const override { return !queue_.empty(); }

  internal::SharedQueue<Task> queue_;
};

}  // namespace

MadeExecutor MakeFifoExecutor(const ExecutorOptions& options) {
  return internal::WorkerPool::Start<FifoPool>(options);
}

constinit const Backend kFifoBackend = {
    .name = "fifo", .serves_cpu = true, .serves_io = true, .make_executor = MakeFifoExecutor};

}  // namespace tandem
