// Arrow IPC. A file's units are runs of its record batches, fetched and decoded in parallel. A
// stream can only be decoded from the start, so its units are ready-made batches.

#include <algorithm>
#include <cstring>
#include <deque>

#include "arrow/ipc/reader.h"
#include "arrow/record_batch.h"
#include "arrow/util/byte_size.h"

#include "tandem/acero_lite/data/exchange.h"
#include "tandem/acero_lite/formats/file_format.h"
#include "tandem/acero_lite/io/decoded_stream.h"
#include "tandem/acero_lite/io/fetched_file.h"

namespace tandem::acero_lite {
namespace {

constexpr std::string_view kFileMagic = "ARROW1";
constexpr std::int64_t kPaddedMagicBytes = 8;
constexpr std::int64_t kTrailerBytes = 10;  // The footer's length, then the magic.
constexpr std::int64_t kUnitBytes = 4 * kMiB;

arrow::ipc::IpcReadOptions ReadOptions(Pool* pool) {
  return {.memory_pool = pool,
          .use_threads = false,
          .ensure_alignment = arrow::ipc::Alignment::kDataTypeSpecificAlignment};
}

// Offsets and codes come from the file, so they are checked before anything follows them.
StatusOr<RecordBatchPtr> Checked(RecordBatchPtr batch) {
  if (const arrow::Status valid = batch->ValidateFull(); !valid.ok())
    return DataError("the Arrow data is corrupt: ", valid.message());
  return batch;
}

// Finds the blocks in a footer, which Arrow's reader keeps to itself. It is a FlatBuffers table.
class FooterBlocks {
 public:
  static constexpr int kDictionaries = 2;
  static constexpr int kRecordBatches = 3;

  explicit FooterBlocks(std::string_view footer) : footer_(footer) {}

  StatusOr<std::vector<ReadRange>> Read(int field, std::int64_t file_size) {
    constexpr std::int64_t kBlockBytes = 24;
    const std::int64_t table = At<std::uint32_t>(0);
    const std::int64_t field_offsets = table - At<std::int32_t>(table);
    const std::int64_t slot = 4 + 2 * field;
    const std::int64_t offset =
        slot < At<std::uint16_t>(field_offsets) ? At<std::uint16_t>(field_offsets + slot) : 0;
    const std::int64_t list =
        table + offset + (offset == 0 ? 0 : At<std::uint32_t>(table + offset));
    std::vector<ReadRange> blocks;
    for (std::int64_t i = 0; offset != 0 && intact_ && i < At<std::uint32_t>(list); ++i) {
      const std::int64_t block = list + 4 + i * kBlockBytes;
      const auto start = At<std::uint64_t>(block);
      const auto body = At<std::uint64_t>(block + 16);
      intact_ &= std::max(start, body) <= static_cast<std::uint64_t>(file_size);
      blocks.push_back({static_cast<std::int64_t>(start),
                        static_cast<std::int64_t>(At<std::uint32_t>(block + 8) + body)});
    }
    if (!intact_) return DataError("the Arrow file's footer is corrupt");
    return blocks;
  }

 private:
  template <class T>
  T At(std::int64_t position) {
    T value = 0;
    intact_ &= position >= 0 && position + sizeof(T) <= footer_.size();
    if (intact_) std::memcpy(&value, footer_.data() + position, sizeof(T));
    return value;
  }

  std::string_view footer_;
  bool intact_ = true;
};

struct IpcFooter {
  BufferPtr tail;  // The footer and the trailer.
  std::vector<ReadRange> dictionaries;
  std::vector<ReadRange> batches;
  SchemaPtr schema;

  std::shared_ptr<FetchedFile> FileWithFooter(std::int64_t size) const {
    auto fetched = std::make_shared<FetchedFile>(size);
    fetched->Add(size - tail->size(), tail);
    return fetched;
  }
};

class IpcFileScanner final : public FileScanner {
 public:
  IpcFileScanner(InputFilePtr file, IpcFooter footer)
      : file_(std::move(file)), footer_(std::move(footer)) {}

  SchemaPtr schema() const override { return footer_.schema; }

  Status Select(std::vector<int> columns) override {
    // Arrow returns fields in the file's order, and takes an empty list to mean all of them.
    options_.included_fields =
        columns.empty() && schema()->num_fields() > 0 ? std::vector{0} : columns;
    std::ranges::sort(options_.included_fields);
    for (const int column : columns) {
      order_.push_back(static_cast<int>(std::ranges::lower_bound(options_.included_fields, column) -
                                        options_.included_fields.begin()));
    }
    return absl::OkStatus();
  }

  Future<std::optional<ScanUnit>> Next() override {
    const int first = next_;
    std::int64_t bytes = 0;
    while (next_ < std::ssize(footer_.batches) && bytes < kUnitBytes)
      bytes += footer_.batches[next_++].length;
    if (next_ == first) return std::optional<ScanUnit>();
    return std::optional(ScanUnit{.held_bytes = bytes,
                                  .file_bytes = bytes,
                                  .load = [this, first, end = next_] { return Load(first, end); }});
  }

 private:
  Future<UnitReaderPtr> Load(int first, int end) {
    std::vector<ReadRange> ranges = footer_.dictionaries;
    ranges.insert(ranges.end(), footer_.batches.begin() + first, footer_.batches.begin() + end);
    const std::shared_ptr<FetchedFile> fetched = footer_.FileWithFooter(file_->size());
    TANDEM_CO_RETURN_IF_ERROR(co_await fetched->Fetch(*file_, std::move(ranges)));
    TANDEM_CO_ASSIGN_OR_RETURN(auto reader,
                               arrow::ipc::RecordBatchFileReader::Open(fetched, options_));
    auto next = [this, reader, index = first, end]() mutable -> StatusOr<RecordBatchPtr> {
      if (index == end) return nullptr;
      TANDEM_ASSIGN_OR_RETURN(RecordBatchPtr batch, reader->ReadRecordBatch(index++));
      TANDEM_ASSIGN_OR_RETURN(batch, batch->SelectColumns(order_));
      return Checked(std::move(batch));
    };
    co_return MakeBatchUnitReader(std::move(next), file_->context());
  }

  InputFilePtr file_;
  IpcFooter footer_;
  arrow::ipc::IpcReadOptions options_ = ReadOptions(file_->context().pool());
  std::vector<int> order_;
  int next_ = 0;
};

class IpcStreamScanner final : public FileScanner {
 public:
  // Reads as far as the schema.
  static Future<FileScannerPtr> Open(InputFilePtr file, InputFile::Pass pass) {
    auto scanner = std::make_unique<IpcStreamScanner>(*file, pass);
    while (scanner->schema() == nullptr) TANDEM_CO_RETURN_IF_ERROR(co_await scanner->Feed());
    co_return std::move(scanner);
  }

  IpcStreamScanner(InputFile& file, InputFile::Pass pass)
      : context_(file.context()), bytes_(Decompress(file.Stream(pass), context_.pool())) {}

  SchemaPtr schema() const override { return decoder_.schema(); }

  Status Select(std::vector<int> columns) override {
    columns_ = std::move(columns);
    return absl::OkStatus();
  }

  Future<std::optional<ScanUnit>> Next() override {
    while (received_->batches.empty() && !ended_) TANDEM_CO_RETURN_IF_ERROR(co_await Feed());
    if (received_->batches.empty()) co_return std::optional<ScanUnit>();
    std::vector<RecordBatchPtr> batches = std::exchange(received_->batches, {});
    ScanUnit unit{.file_bytes = std::exchange(bytes_fed_, 0)};
    for (const RecordBatchPtr& batch : batches)
      unit.held_bytes += arrow::util::TotalBufferSize(*batch);
    auto next = [this, batches, index = std::size_t{0}]() mutable -> StatusOr<RecordBatchPtr> {
      if (index == batches.size()) return nullptr;
      TANDEM_ASSIGN_OR_RETURN(RecordBatchPtr batch, batches[index++]->SelectColumns(columns_));
      return Checked(std::move(batch));
    };
    unit.load = [this, next] { return MakeReadyFuture(MakeBatchUnitReader(next, context_)); };
    co_return std::optional(std::move(unit));
  }

 private:
  struct Received final : arrow::ipc::Listener {
    arrow::Status OnRecordBatchDecoded(RecordBatchPtr batch) override {
      batches.push_back(std::move(batch));
      return arrow::Status::OK();
    }
    arrow::Status OnEOS() override {
      saw_end = true;
      return arrow::Status::OK();
    }
    std::vector<RecordBatchPtr> batches;
    bool saw_end = false;
  };

  Future<> Feed() {
    TANDEM_CO_ASSIGN_OR_RETURN(BufferPtr block, co_await bytes_->Next());
    if (block == nullptr) {
      ended_ = true;
      // The format makes the mark optional, but without it a cut between batches would pass unseen.
      co_return received_->saw_end&& schema() != nullptr
          ? absl::OkStatus()
          : DataError("the Arrow data is truncated: it has no end-of-stream mark");
    }
    bytes_fed_ += block->size();
    if (!std::exchange(started_, true) && std::string_view(*block).starts_with(kFileMagic)) {
      // A file that comes down a pipe: a stream lies between its magic and its footer.
      block = arrow::SliceBuffer(block, std::min(kPaddedMagicBytes, block->size()));
      has_footer_ = true;
    }
    // A step at a time, since the decoder would ignore whatever follows the end.
    while (block->size() > 0 && !received_->saw_end) {
      const std::int64_t step =
          std::clamp<std::int64_t>(decoder_.next_required_size(), 1, block->size());
      if (const arrow::Status fed = decoder_.Consume(arrow::SliceBuffer(block, 0, step)); !fed.ok())
        co_return DataError("not valid Arrow data: ", fed.message());
      block = arrow::SliceBuffer(block, step);
    }
    if (block->size() > 0 && !has_footer_)
      co_return DataError(
          "more data follows the end of the Arrow stream; streams cannot be joined end to end");
    co_return absl::OkStatus();
  }

  QueryContext& context_;
  std::unique_ptr<ByteStream> bytes_;
  std::shared_ptr<Received> received_ = std::make_shared<Received>();
  arrow::ipc::StreamDecoder decoder_{received_, ReadOptions(context_.pool())};
  std::vector<int> columns_;
  std::int64_t bytes_fed_ = 0;
  bool started_ = false;
  bool has_footer_ = false;
  bool ended_ = false;
};

// Nothing if the file does not start as the file format does.
Future<std::optional<IpcFooter>> ReadIpcFooter(InputFilePtr file) {
  const std::int64_t size = file->size();
  if (size < kPaddedMagicBytes + kTrailerBytes) co_return std::optional<IpcFooter>();
  TANDEM_CO_ASSIGN_OR_RETURN(const BufferPtr head, co_await file->Read({0, kPaddedMagicBytes}));
  if (!std::string_view(*head).starts_with(kFileMagic)) co_return std::optional<IpcFooter>();
  TANDEM_CO_ASSIGN_OR_RETURN(const BufferPtr trailer,
                             co_await file->Read({size - kTrailerBytes, kTrailerBytes}));
  if (!std::string_view(*trailer).ends_with(kFileMagic))
    co_return DataError("the Arrow file is truncated: its footer is missing");
  std::uint32_t length = 0;
  std::memcpy(&length, trailer->data(), sizeof(length));

  IpcFooter footer;
  TANDEM_CO_ASSIGN_OR_RETURN(
      footer.tail, co_await file->Read({size - kTrailerBytes - length, kTrailerBytes + length}));
  FooterBlocks blocks(std::string_view(*footer.tail).substr(0, length));
  TANDEM_CO_ASSIGN_OR_RETURN(footer.dictionaries, blocks.Read(FooterBlocks::kDictionaries, size));
  TANDEM_CO_ASSIGN_OR_RETURN(footer.batches, blocks.Read(FooterBlocks::kRecordBatches, size));
  TANDEM_CO_ASSIGN_OR_RETURN(const auto reader,
                             arrow::ipc::RecordBatchFileReader::Open(
                                 footer.FileWithFooter(size), ReadOptions(file->context().pool())));
  footer.schema = reader->schema();
  co_return std::optional(std::move(footer));
}

class IpcFormat final : public FileFormat {
 public:
  Future<FileSummary> Inspect(InputFilePtr file) const override {
    TANDEM_CO_ASSIGN_OR_RETURN(const std::optional<IpcFooter> footer, co_await ReadIpcFooter(file));
    FileSummary summary{.details = std::make_shared<std::optional<IpcFooter>>(footer)};
    if (footer) {
      summary.schema = footer->schema;
      summary.row_groups = footer->batches.size();
      summary.details_bytes = 4 * footer->tail->size();
    } else {
      TANDEM_CO_ASSIGN_OR_RETURN(const FileScannerPtr stream,
                                 co_await IpcStreamScanner::Open(file, InputFile::Pass::kPeek));
      summary.schema = stream->schema();
    }
    co_return summary;
  }

  Future<FileScannerPtr> Open(InputFilePtr file, std::shared_ptr<const void> details,
                              SchemaPtr /*dataset*/) const override {
    const auto& footer = *static_cast<const std::optional<IpcFooter>*>(details.get());
    if (!footer) return IpcStreamScanner::Open(std::move(file), InputFile::Pass::kLast);
    return FileScannerPtr(std::make_unique<IpcFileScanner>(std::move(file), *footer));
  }
};

}  // namespace

FileFormatPtr MakeIpcFormat() { return std::make_shared<IpcFormat>(); }

}  // namespace tandem::acero_lite
