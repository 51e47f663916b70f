#include "tandem/acero_lite/plan/spill_store.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <string>

#include "arrow/io/memory.h"
#include "arrow/ipc/reader.h"
#include "arrow/ipc/writer.h"
#include "arrow/record_batch.h"

#include "tandem/acero_lite/data/exchange.h"
#include "tandem/acero_lite/data/gatherer.h"
#include "tandem/core/shared_future.h"

namespace tandem::acero_lite {

// Its methods block, and any I/O thread may call them.
class SpillStore::File {
 public:
  explicit File(std::string directory) : directory_(std::move(directory)) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  ~File() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  // Sets aside a range, and returns where it starts.
  std::int64_t Claim(std::int64_t bytes) { return size_.fetch_add(bytes); }

  Status Write(std::int64_t offset, const arrow::Buffer& bytes) {
    std::call_once(opened_, [this] { open_status_ = Open(); });
    TANDEM_RETURN_IF_ERROR(open_status_);
    return Transfer(pwrite, bytes.data(), bytes.size(), offset, "cannot spill to");
  }

  Status Read(std::int64_t offset, PodVector<std::uint8_t>& bytes) const {
    return Transfer(pread, bytes.data(), bytes.size(), offset, "cannot read what was spilled to");
  }

 private:
  Status Open() {
    std::error_code error;
    if (directory_.empty()) directory_ = std::filesystem::temp_directory_path(error);
    descriptor_ = open(directory_.c_str(), O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor_ < 0 && errno == EOPNOTSUPP) {
      std::string path = directory_ + "/.tandem-spill-XXXXXX";
      descriptor_ = mkostemp(path.data(), O_CLOEXEC);
      if (descriptor_ >= 0) unlink(path.c_str());
    }
    return descriptor_ >= 0 ? absl::OkStatus() : Failure("cannot spill to");
  }

  template <class Call, class Byte>
  Status Transfer(Call call, Byte* bytes, std::int64_t size, std::int64_t offset,
                  std::string_view action) const {
    for (std::int64_t done = 0; done < size;) {
      errno = EIO;
      const ssize_t moved = call(descriptor_, bytes + done, size - done, offset + done);
      if (moved <= 0 && errno != EINTR) return Failure(action);
      done += std::max<ssize_t>(moved, 0);
    }
    return absl::OkStatus();
  }

  Status Failure(std::string_view action) const {
    return absl::ResourceExhaustedError(
        absl::StrCat(action, " '", directory_, "': ", std::generic_category().message(errno),
                     "; use another --spill-dir or a higher --memory-limit"));
  }

  std::string directory_;
  std::once_flag opened_;
  Status open_status_;
  int descriptor_ = -1;
  Counter size_ = 0;
};

struct Piece::Held {
  Batch batch;
  std::shared_ptr<Reservation> reservation;  // Shared by the pieces of one Append.
};

struct Piece::Extent {
  std::shared_ptr<SpillStore::File> file;
  SharedFuture<> written;  // The range is set by then.
  std::int64_t offset = 0;
  std::int64_t length = 0;
};

namespace {

constexpr std::int64_t kWriteBytes = kMiB;
constexpr std::int64_t kMaxPieceRows = std::int64_t{1} << 16;

struct Departure {
  std::shared_ptr<const Piece::Held> held;
  std::shared_ptr<Piece::Extent> extent;
};

// As an IPC stream of its own, which holds any type.
Status Serialize(Batch batch, arrow::io::OutputStream& out, Pool* pool) {
  TANDEM_RETURN_IF_ERROR(Flatten(batch, pool));
  arrow::FieldVector fields;
  std::vector<ArrayPtr> arrays;
  for (const Column& column : batch.columns) {
    fields.push_back(arrow::field("", column.type()));
    arrays.push_back(column.data());
  }
  const SchemaPtr schema = arrow::schema(std::move(fields));
  const arrow::ipc::IpcWriteOptions options{
      .allow_64bit = true, .memory_pool = pool, .use_threads = false};
  TANDEM_ASSIGN_OR_RETURN(const auto writer, arrow::ipc::MakeStreamWriter(&out, schema, options));
  return AsStatus(
      writer->WriteRecordBatch(*arrow::RecordBatch::Make(schema, batch.rows, std::move(arrays))));
}

StatusOr<Batch> Deserialize(BufferPtr bytes, Pool* pool) {
  const arrow::ipc::IpcReadOptions options{.memory_pool = pool, .use_threads = false};
  TANDEM_ASSIGN_OR_RETURN(
      const auto reader, arrow::ipc::RecordBatchStreamReader::Open(
                             std::make_shared<arrow::io::BufferReader>(std::move(bytes)), options));
  TANDEM_ASSIGN_OR_RETURN(const RecordBatchPtr batch, reader->Next());
  if (batch == nullptr) return DataError("the spill file is damaged");
  return ImportBatch(*batch, pool);
}

// Frees each batch as soon as it has been serialised.
Future<> WriteOut(QueryContext& context, std::vector<Departure> departures) {
  for (auto next = departures.begin(); next != departures.end();) {
    TANDEM_CO_ASSIGN_OR_RETURN(
        const auto out, arrow::io::BufferOutputStream::Create(2 * kWriteBytes, context.pool()));
    const auto first = next;
    for (std::int64_t size = 0; next != departures.end() && size < kWriteBytes; ++next) {
      TANDEM_CO_RETURN_IF_ERROR(Serialize(next->held->batch, *out, context.pool()));
      next->held.reset();
      next->extent->offset = size;
      size = out->Tell().ValueUnsafe();
      next->extent->length = size - next->extent->offset;
    }
    TANDEM_CO_ASSIGN_OR_RETURN(const BufferPtr bytes, out->Finish());
    const auto file = first->extent->file;
    const std::int64_t offset = file->Claim(bytes->size());
    for (const Departure& departure : std::span(first, next)) departure.extent->offset += offset;
    context.stats().spilled_bytes += bytes->size();
    TANDEM_CO_RETURN_IF_ERROR(
        co_await context.RunIo("spill", [&] { return file->Write(offset, *bytes); }));
  }
  co_return absl::OkStatus();
}

}  // namespace

SpillStore::SpillStore(QueryContext& context, MemoryAccount& account, const Options& options)
    : context_(context), account_(account), options_(options) {}

Future<> SpillStore::Append(std::vector<PartitionedBatch> batches) {
  auto reservation = std::make_shared<Reservation>(account_);
  Pieces pieces;
  for (PartitionedBatch& item : batches) {
    Piece& piece = pieces.emplace_back(item.batch.position, item.batch.rows, item.batch.bytes());
    piece.held = std::make_shared<Piece::Held>(std::move(item.batch), reservation);
  }
  const bool granted = reservation->TryResize(TotalBytes(pieces, options_.extra_row_bytes));

  std::unique_lock lock(mutex_);
  held_bytes_ += TotalBytes(pieces);
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    held_.resize(std::max<std::size_t>(held_.size(), batches[i].partition + 1));
    held_[batches[i].partition].push_back(std::move(pieces[i]));
  }
  spilled_.resize(held_.size());
  if (granted && held_bytes_ <= options_.max_bytes) return MakeReadyFuture();

  if (file_ == nullptr) file_ = std::make_shared<File>(context_.options().spill_dir);
  Promise<> promise;
  const SharedFuture<> written = promise.GetFuture().Share();
  std::vector<Departure> departures;
  for (std::size_t partition = 0; partition < held_.size(); ++partition) {
    for (Piece& piece : std::exchange(held_[partition], {})) {
      auto extent = std::make_shared<Piece::Extent>(file_, written);
      departures.push_back({std::exchange(piece.held, nullptr), extent});
      piece.extent = std::move(extent);
      spilled_[partition].push_back(std::move(piece));
    }
  }
  held_bytes_ = 0;
  lock.unlock();
  reservation.reset();
  WriteOut(context_, std::move(departures))
      .AddCallback([promise = std::move(promise)](Status status) mutable {
        promise.MarkFinished(std::move(status));
      });
  return written.GetFuture();
}

Pieces SpillStore::Take(int partition) {
  const std::scoped_lock lock(mutex_);
  if (partition >= std::ssize(held_)) return {};
  held_bytes_ -= TotalBytes(held_[partition]);
  Pieces pieces = std::exchange(spilled_[partition], {});
  std::ranges::move(std::exchange(held_[partition], {}), std::back_inserter(pieces));
  std::ranges::stable_sort(pieces, {}, &Piece::position);
  return pieces;
}

bool SpillStore::has_spilled() const {
  const std::scoped_lock lock(mutex_);
  return file_ != nullptr;
}

Future<std::vector<Batch>> LoadPieces(QueryContext& context, Pieces pieces) {
  std::vector<BufferPtr> stored(pieces.size());
  if (std::ranges::any_of(pieces, [](const Piece& piece) { return piece.extent != nullptr; })) {
    for (const Piece& piece : pieces) {
      if (piece.extent != nullptr)
        TANDEM_CO_RETURN_IF_ERROR(co_await piece.extent->written.GetFuture());
    }
    const auto read = [&]() -> Status {
      for (std::size_t i = 0; i < pieces.size(); ++i) {
        const Piece::Extent* extent = pieces[i].extent.get();
        if (extent == nullptr) continue;
        PodVector<std::uint8_t> bytes(context.pool(), extent->length);
        TANDEM_RETURN_IF_ERROR(extent->file->Read(extent->offset, bytes));
        stored[i] = std::move(bytes).Finish();
      }
      return absl::OkStatus();
    };
    TANDEM_CO_RETURN_IF_ERROR(co_await context.RunIo("read spilled", read));
  }
  std::vector<Batch> batches(pieces.size());
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    TANDEM_CO_ASSIGN_OR_RETURN(batches[i], stored[i] == nullptr
                                               ? pieces[i].held->batch
                                               : Deserialize(std::move(stored[i]), context.pool()));
    batches[i].position = pieces[i].position;
  }
  co_return batches;
}

std::int64_t TotalBytes(const Pieces& pieces, std::int64_t extra_row_bytes) {
  std::int64_t bytes = 0;
  for (const Piece& piece : pieces) bytes += piece.bytes + piece.rows * extra_row_bytes;
  return bytes;
}

std::vector<Pieces> SplitIntoRuns(Pieces pieces, std::int64_t max_bytes,
                                  std::int64_t extra_row_bytes) {
  std::vector<Pieces> runs;
  std::int64_t run_bytes = 0;
  for (Piece& piece : pieces) {
    const std::int64_t bytes = piece.bytes + piece.rows * extra_row_bytes;
    if (runs.empty() || run_bytes + bytes > max_bytes) {
      runs.emplace_back();
      run_bytes = 0;
    }
    run_bytes += bytes;
    runs.back().push_back(std::move(piece));
  }
  return runs;
}

StatusOr<std::vector<PartitionedBatch>> Scatter(std::span<const Batch> batches, const Router& route,
                                                std::int64_t run, Pool* pool) {
  std::vector<PartitionedBatch> scattered;
  if (batches.empty()) return scattered;
  PodVector<std::uint32_t> partitions(pool);
  partitions.reserve(TotalRows(batches));
  for (const Batch& batch : batches)
    TANDEM_RETURN_IF_ERROR(route(batch, partitions.Extend(batch.rows)));
  if (partitions.empty()) return scattered;

  std::vector<std::int64_t> cursors(std::ranges::max(partitions) + 1);
  for (const std::uint32_t partition : partitions) ++cursors[partition];
  std::exclusive_scan(cursors.begin(), cursors.end(), cursors.begin(), std::int64_t{0});
  PodVector<RowRef> rows(pool, partitions.size());
  const std::uint32_t* partition_of = partitions.data();
  for (std::uint32_t batch = 0; batch < batches.size(); ++batch) {
    for (std::uint32_t row = 0; row < batches[batch].rows; ++row)
      rows[cursors[*partition_of++]++] = {row, batch};
  }

  TANDEM_ASSIGN_OR_RETURN(const Gatherer gatherer, Gatherer::Make(batches, pool));
  const std::int64_t piece_rows = RowsPerBatch(gatherer.row_bytes(), kMaxPieceRows);
  std::int64_t first = 0;
  for (int partition = 0; partition < std::ssize(cursors); ++partition) {
    for (std::int32_t part = 0; first < cursors[partition]; ++part) {
      const std::int64_t count = std::min(piece_rows, cursors[partition] - first);
      TANDEM_ASSIGN_OR_RETURN(Batch batch, gatherer.Gather(std::span(rows).subspan(first, count)));
      batch.position = {.unit = run, .part = part};
      scattered.push_back({partition, std::move(batch)});
      first += count;
    }
  }
  return scattered;
}

namespace {

Future<> RepartitionRun(QueryContext& context, Pieces run, std::int64_t index, const Router& route,
                        SpillStore& store) {
  TANDEM_CO_ASSIGN_OR_RETURN(std::vector<Batch> batches,
                             co_await LoadPieces(context, std::move(run)));
  TANDEM_CO_ASSIGN_OR_RETURN(std::vector<PartitionedBatch> scattered,
                             Scatter(batches, route, index, context.pool()));
  batches.clear();
  co_return co_await store.Append(std::move(scattered));
}

}  // namespace

Future<> Repartition(QueryContext& context, Pieces pieces, Router route, SpillStore& store) {
  std::vector<Pieces> runs = SplitIntoRuns(std::move(pieces), context.lane_bytes() / 3);
  co_return co_await context.ForEach(
      "repartition", std::ssize(runs), context.lanes(),
      [&](std::int64_t i) { return RepartitionRun(context, std::move(runs[i]), i, route, store); });
}

}  // namespace tandem::acero_lite
