#include "tandem/acero_lite/write/partition_writer.h"

namespace tandem::acero_lite {
namespace {

// What an object store's client may hold for each open file, and then some.
constexpr std::int64_t kOpenFileBytes = 64 * kMiB;

}  // namespace

PartitionWriter::PartitionWriter(QueryContext& context, AsyncTaskScheduler& scheduler,
                                 WriteJob& job, std::string directory, Counter& open_files)
    : context_(context),
      job_(job),
      directory_(std::move(directory)),
      open_files_(open_files),
      writes_(scheduler,
              [this] {
                return context_.cpu().Submit([this] { return CloseLastFile(); },
                                             {.name = "close file"});
              }),
      in_turn_(ThrottledAsyncTaskScheduler::Make(*writes_, 1)) {}

Future<> PartitionWriter::Write(Future<EncodedGroup> group, std::int64_t rows) {
  Promise<> promise;
  Future<> written = promise.GetFuture();
  auto task = [this, group = std::move(group), rows, promise = std::move(promise)]() mutable {
    return WriteGroup(std::move(group), rows).Then([&promise] { promise.MarkFinished(); });
  };
  in_turn_->AddSimpleTask(std::move(task), {.name = "file's turn"});
  return written;
}

Future<> PartitionWriter::End(bool even_if_empty) {
  Future<> closed = closed_.GetFuture();
  // If the job aborts, the finishing task never runs, so the promise must go by another way.
  on_abort_ = StopCallback(in_turn_->stop_token(), [this](const Status&) { AnnounceClosed(); });
  even_if_empty_ = even_if_empty;
  writes_.Release();
  return closed;
}

void PartitionWriter::AnnounceClosed() {
  if (!announced_.test_and_set()) closed_.MarkFinished();
}

Future<> PartitionWriter::WriteGroup(Future<EncodedGroup> encoding, std::int64_t rows) {
  TANDEM_CO_ASSIGN_OR_RETURN(const EncodedGroup group,
                             co_await context_.cpu().Transfer(std::move(encoding)));
  const WriteOptions& options = job_.options;
  if (file_ && options.max_rows_per_file && file_->rows + rows > *options.max_rows_per_file)
    TANDEM_CO_RETURN_IF_ERROR(co_await Drain(/*close=*/true));
  if (!file_) TANDEM_CO_RETURN_IF_ERROR(StartFile());
  const std::int64_t before = file_->out.position();
  TANDEM_CO_RETURN_IF_ERROR(file_->assembler->Add(group));
  file_->rows += rows;
  job_.rows += rows;
  // Ends the file at whichever group's edge is nearest to the target.
  const std::int64_t size = file_->out.position();
  const bool full =
      options.target_file_bytes && size + (size - before) / 2 >= *options.target_file_bytes;
  const bool crowded =
      job_.destination->buffers_files() && !directory_.empty() &&
      open_files_ > std::max<std::int64_t>(context_.memory_limit_bytes() / kOpenFileBytes, 2);
  co_return co_await Drain(full || crowded);
}

Status PartitionWriter::StartFile() {
  File& file = file_.emplace(context_.pool());
  ++open_files_;
  TANDEM_ASSIGN_OR_RETURN(file.assembler, job_.encoder->StartFile(file.out));
  return absl::OkStatus();
}

Future<> PartitionWriter::Drain(bool close) {
  if (close) TANDEM_CO_RETURN_IF_ERROR(file_->assembler->End());
  const auto write = [this, close]() -> Status {
    if (file_->output == nullptr) {
      TANDEM_ASSIGN_OR_RETURN(file_->output, job_.destination->Create(directory_, files_++));
    }
    TANDEM_RETURN_IF_ERROR(file_->output->Append(file_->out.Take()));
    return close ? file_->output->Close() : absl::OkStatus();
  };
  context_.consumer_timer().Begin();
  const Status written = co_await context_.RunIo("write", write);
  context_.consumer_timer().End();
  if (!written.ok() || !close) co_return written;
  ++job_.files;
  job_.bytes += file_->out.position();
  --open_files_;
  file_.reset();
  co_return absl::OkStatus();
}

Future<> PartitionWriter::CloseLastFile() {
  if (!file_ && files_ == 0 && even_if_empty_) TANDEM_CO_RETURN_IF_ERROR(StartFile());
  if (file_) TANDEM_CO_RETURN_IF_ERROR(co_await Drain(/*close=*/true));
  AnnounceClosed();
  co_return absl::OkStatus();
}

}  // namespace tandem::acero_lite
