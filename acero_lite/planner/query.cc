#include "tandem/acero_lite/planner/query.h"

#include "arrow/record_batch.h"
#include "arrow/table.h"

#include "tandem/acero_lite/nodes/sink_node.h"
#include "tandem/acero_lite/planner/execution.h"
#include "tandem/acero_lite/planner/plan_report.h"

namespace tandem::acero_lite {
namespace {

using ExecutionPtr = std::shared_ptr<Execution>;
using QueuePtr = std::shared_ptr<ResultQueue>;

// How far a query may run ahead of its consumer.
constexpr std::int64_t kQueueBytes = 8 * kMiB;

// Binds, and adds a sink. If that fails, the execution is finished.
Future<QueuePtr> BindToQueue(ExecutionPtr execution, bool bounded) {
  const QueryContext& context = execution->context();
  const std::int64_t limit =
      context.options().stress.spill ? 1 : std::min(kQueueBytes, context.memory_limit_bytes() / 16);
  const auto queue = std::make_shared<ResultQueue>(bounded ? limit : kUnboundedQueue);
  Status status = co_await execution->Bind();
  if (status.ok()) {
    AddSinkNode(execution->plan(), execution->output(), execution->schema(), queue);
    status = execution->plan().Validate();
  }
  if (!status.ok()) co_return co_await execution->Finish(status);
  co_return queue;
}

Future<> RunAndFinish(ExecutionPtr execution) {
  const Status outcome = co_await execution->plan().Run();
  co_return co_await execution->Finish(outcome);
}

// Completes after the queue has been closed.
Future<> RunInto(ExecutionPtr execution, QueuePtr queue) {
  const Status outcome = co_await RunAndFinish(std::move(execution));
  queue->Close(outcome);
  co_return outcome;
}

class QueueStream final : public ResultStream {
 public:
  QueueStream(Runtime& runtime, ExecutionPtr execution, QueuePtr queue)
      : runtime_(runtime), execution_(std::move(execution)), queue_(std::move(queue)) {}

  ~QueueStream() override {
    if (fork_.forked()) {  // Its threads are gone, perhaps with its locks held.
      std::ignore = new std::tuple(std::move(execution_), std::move(queue_), std::move(finished_));
      return;
    }
    execution_->context().RequestStop(absl::CancelledError("the result was dropped"));
    Start();
    runtime_.Wait(*std::move(finished_)).IgnoreError();
  }

  const SchemaPtr& schema() const override { return execution_->schema(); }

  Future<RecordBatchPtr> Next() override {
    if (fork_.forked())
      return absl::FailedPreconditionError(
          "this result was inherited through fork; run the query again in the child");
    Start();
    return queue_->Next();
  }

 private:
  void Start() {
    if (!finished_) finished_ = RunInto(execution_, queue_);
  }

  Runtime& runtime_;
  ExecutionPtr execution_;
  QueuePtr queue_;
  std::optional<Future<>> finished_;
  internal::ForkWitness fork_;
};

class BlockingReader final : public arrow::RecordBatchReader {
 public:
  BlockingReader(Runtime& runtime, std::unique_ptr<ResultStream> stream)
      : runtime_(runtime), schema_(stream->schema()), stream_(std::move(stream)) {}

  SchemaPtr schema() const override { return schema_; }

  arrow::Status ReadNext(RecordBatchPtr* batch) override {
    if (stream_ == nullptr) return arrow::Status::Invalid("the reader is closed");
    StatusOr<RecordBatchPtr> next = runtime_.Wait(stream_->Next());
    *batch = next.value_or(nullptr);
    return ToArrowStatus(next.status());
  }

  arrow::Status Close() override {
    stream_.reset();
    return arrow::Status::OK();
  }

 private:
  Runtime& runtime_;
  SchemaPtr schema_;
  std::unique_ptr<ResultStream> stream_;
};

Future<> ConsumeAll(Executor& cpu, ResultQueue& queue, const BatchConsumer& consume) {
  while (true) {
    TANDEM_CO_ASSIGN_OR_RETURN(RecordBatchPtr batch, co_await cpu.Transfer(queue.Next()));
    if (batch == nullptr) co_return absl::OkStatus();
    TANDEM_CO_RETURN_IF_ERROR(co_await consume(std::move(batch)));
  }
}

}  // namespace

Future<TablePtr> ToTable(Runtime& runtime, Declaration declaration, QueryOptions options) {
  TANDEM_CO_ASSIGN_OR_RETURN(const ExecutionPtr execution,
                             Execution::Make(runtime, std::move(declaration), std::move(options)));
  TANDEM_CO_ASSIGN_OR_RETURN(const QueuePtr queue,
                             co_await BindToQueue(execution, /*bounded=*/false));
  TANDEM_CO_RETURN_IF_ERROR(co_await RunInto(execution, queue));
  std::vector<RecordBatchPtr> batches;
  const BatchConsumer keep = [&](RecordBatchPtr batch) {
    batches.push_back(std::move(batch));
    return MakeReadyFuture();
  };
  TANDEM_CO_RETURN_IF_ERROR(co_await ConsumeAll(runtime.cpu(), *queue, keep));
  co_return AsStatusOr(arrow::Table::FromRecordBatches(execution->schema(), batches));
}

Future<> Consume(Runtime& runtime, Declaration declaration, BatchConsumer consume,
                 QueryOptions options) {
  TANDEM_CO_ASSIGN_OR_RETURN(const ExecutionPtr execution,
                             Execution::Make(runtime, std::move(declaration), std::move(options)));
  TANDEM_CO_ASSIGN_OR_RETURN(const QueuePtr queue,
                             co_await BindToQueue(execution, /*bounded=*/true));
  Future<> finished = RunInto(execution, queue);
  Status outcome = co_await ConsumeAll(runtime.cpu(), *queue, consume);
  if (!outcome.ok()) execution->context().RequestStop(outcome);
  outcome.Update(co_await std::move(finished));
  co_return outcome;
}

StatusOr<std::unique_ptr<ResultStream>> ResultStream::Open(Runtime& runtime,
                                                           Declaration declaration,
                                                           QueryOptions options) {
  TANDEM_RETURN_IF_ERROR(
      runtime.Wait(MakeReadyFuture()));  // Before starting what could not be waited for.
  return runtime.Wait(OpenAsync(runtime, std::move(declaration), std::move(options)));
}

Future<std::unique_ptr<ResultStream>> ResultStream::OpenAsync(Runtime& runtime,
                                                              Declaration declaration,
                                                              QueryOptions options) {
  TANDEM_CO_ASSIGN_OR_RETURN(ExecutionPtr execution,
                             Execution::Make(runtime, std::move(declaration), std::move(options)));
  TANDEM_CO_ASSIGN_OR_RETURN(QueuePtr queue, co_await BindToQueue(execution, /*bounded=*/true));
  co_return std::make_unique<QueueStream>(runtime, std::move(execution), std::move(queue));
}

StatusOr<std::shared_ptr<arrow::RecordBatchReader>> ToReader(Runtime& runtime,
                                                             Declaration declaration,
                                                             QueryOptions options) {
  TANDEM_ASSIGN_OR_RETURN(std::unique_ptr<ResultStream> stream,
                          ResultStream::Open(runtime, std::move(declaration), std::move(options)));
  return std::make_shared<BlockingReader>(runtime, std::move(stream));
}

Future<WriteSummary> Write(Runtime& runtime, Declaration declaration, WriteOptions destination,
                           QueryOptions options) {
  TANDEM_CO_ASSIGN_OR_RETURN(const ExecutionPtr execution,
                             Execution::Make(runtime, std::move(declaration), std::move(options)));
  if (const Status bound = co_await execution->Bind(std::move(destination)); !bound.ok())
    co_return co_await execution->Finish(bound);
  AddWriteNode(execution->plan(), execution->output(), execution->destination(), /*tee=*/false);
  TANDEM_CO_RETURN_IF_ERROR(co_await RunAndFinish(execution));
  co_return execution->destination()->summary();
}

Future<std::string> Explain(Runtime& runtime, Declaration declaration, QueryOptions options) {
  if (options.stats == nullptr) options.stats = std::make_shared<QueryStats>();
  if (options.analyze) {
    const TimePoint start = Clock::now();
    const BatchConsumer discard = [](const RecordBatchPtr&) { return MakeReadyFuture(); };
    TANDEM_CO_RETURN_IF_ERROR(co_await Consume(runtime, std::move(declaration), discard, options));
    co_return FormatAnalysis(*options.stats, Clock::now() - start, runtime.cpu().capacity());
  }
  TANDEM_CO_ASSIGN_OR_RETURN(const ExecutionPtr execution,
                             Execution::Make(runtime, std::move(declaration), options));
  TANDEM_CO_RETURN_IF_ERROR(co_await BindToQueue(execution, /*bounded=*/true));
  std::ignore = co_await execution->Finish(absl::CancelledError("the plan was only explained"));
  co_return FormatPlan(*options.stats->plan);
}

Future<std::shared_ptr<const Dataset>> Inspect(Runtime& runtime, ScanSource source,
                                               std::vector<Expr> filters) {
  TANDEM_CO_ASSIGN_OR_RETURN(const auto context, QueryContext::Make(runtime, {}));
  TANDEM_CO_RETURN_IF_ERROR(co_await runtime.cpu().Transfer(MakeReadyFuture()));
  StatusOr<std::shared_ptr<Dataset>> dataset =
      co_await OpenDataset(*context, std::move(source), std::move(filters));
  std::ignore = co_await context->Close();
  co_return std::move(dataset);
}

}  // namespace tandem::acero_lite
