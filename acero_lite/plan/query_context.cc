#include "tandem/acero_lite/plan/query_context.h"

#include <algorithm>
#include <vector>

#include "tandem/acero_lite/data/exchange.h"
#include "tandem/acero_lite/plan/query_pool.h"
#include "tandem/core/combinators.h"
#include "tandem/core/machine.h"

namespace tandem::acero_lite {
namespace {

constexpr int kMaxBatchRows = 1 << 20;
constexpr std::int64_t kStressedPieceBytes = 16 * kKiB;

struct Steps {
  TraceName name;
  std::int64_t count;
  std::function<Future<>(std::int64_t)> step;
  Counter next = 0;
};

Future<> TakeSteps(QueryContext& context, std::shared_ptr<Steps> steps) {
  for (std::int64_t i = steps->next++; i < steps->count; i = steps->next++) {
    const TaskOptions options{.name = steps->name, .stop = context.stop_token()};
    Future<> step = context.cpu().Submit([&steps, i] { return steps->step(i); }, options);
    if (Status status = co_await std::move(step); !status.ok()) {
      steps->next = steps->count;
      // Other steps may be parked until this one has produced, which it now never will.
      context.RequestStop(status);
      co_return status;
    }
  }
  co_return absl::OkStatus();
}

}  // namespace

void OverlapTimer::Begin() {
  const std::scoped_lock lock(mutex_);
  if (active_++ == 0) since_ = Clock::now();
}

void OverlapTimer::End() {
  const std::scoped_lock lock(mutex_);
  if (--active_ == 0) total_nanos_ += (Clock::now() - since_).count();
}

StatusOr<std::shared_ptr<QueryContext>> QueryContext::Make(Runtime& runtime, QueryOptions options) {
  static const std::int64_t kDefaultLimit = AvailableMemoryBytes() / 2;
  options.memory_limit_bytes = options.memory_limit_bytes.value_or(kDefaultLimit);
  options.batch_rows = options.batch_rows.value_or(kDefaultBatchRows);
  if (options.stats == nullptr) options.stats = std::make_shared<QueryStats>();
  if (*options.memory_limit_bytes <= 0) return UsageError("the memory limit must be positive");
  if (*options.batch_rows < 1 || *options.batch_rows > kMaxBatchRows) {
    return UsageError("a batch must have from 1 to ", kMaxBatchRows, " rows");
  }
  if (options.shard.index < 0 || options.shard.index >= options.shard.count) {
    return UsageError("a shard is i/n, where i counts from 0 and is less than n");
  }
  TANDEM_RETURN_IF_ERROR(InitializeArrow());
  return std::shared_ptr<QueryContext>(new QueryContext(runtime, std::move(options)));
}

QueryContext::QueryContext(Runtime& runtime, QueryOptions options)
    : runtime_(runtime),
      options_(std::move(options)),
      threads_(runtime.cpu().capacity()),
      pool_(MakeQueryPool(memory_limit_bytes(), threads_, options_.stats)),
      budget_(memory_limit_bytes(), options_.stress),
      read_timer_(stats().read_nanos),
      consumer_timer_(stats().consumer_nanos),
      follow_caller_(stop_.Follow(options_.stop)),
      follow_runtime_(stop_.Follow(runtime.stop_token())) {}

std::int64_t QueryContext::thread_bytes() const {
  if (options_.stress.spill) return kStressedPieceBytes;
  return std::clamp(memory_limit_bytes() / 16 / threads_, 256 * kKiB, 16 * kMiB);
}

int QueryContext::lanes() const {
  return static_cast<int>(
      std::clamp<std::int64_t>(memory_limit_bytes() / (64 * kMiB), 1, threads_));
}

std::int64_t QueryContext::lane_bytes() const {
  if (options_.stress.spill) return 2 * kStressedPieceBytes;
  return std::clamp(memory_limit_bytes() / 6 / lanes(), kMiB, 256 * kMiB);
}

Future<> QueryContext::ForEach(TraceName name, std::int64_t count, int width,
                               std::function<Future<>(std::int64_t)> step) {
  const auto steps = std::make_shared<Steps>(name, count, std::move(step));
  std::vector<Future<>> workers;
  for (std::int64_t i = 0; i < std::min<std::int64_t>(count, width); ++i)
    workers.push_back(TakeSteps(*this, steps));
  return cpu().Transfer(All(std::move(workers)));
}

Future<> QueryContext::Close() {
  Future<> closed = closed_.GetFuture();
  RequestStop(absl::CancelledError("the query has ended"));
  FirstHold().reset();
  return closed;
}

void QueryContext::OnLastRelease() noexcept {
  Promise<> closed = std::move(closed_);  // Its callback may destroy the context.
  closed.MarkFinished();
}

}  // namespace tandem::acero_lite
