// Values and levels are encoded here. libparquet frames the pages, and works out the statistics.
#include <algorithm>
#include <bit>
#include <cstring>

#include "arrow/array/array_base.h"
#include "arrow/array/util.h"
#include "parquet/column_page.h"
#include "parquet/column_writer.h"

#include "tandem/acero_lite/compute/group_index.h"
#include "tandem/acero_lite/data/exchange.h"
#include "tandem/acero_lite/data/gather.h"
#include "tandem/acero_lite/formats/parquet/plain_decoder.h"
#include "tandem/acero_lite/write/parquet/encoded_chunk.h"
#include "tandem/acero_lite/write/parquet/rle_encoder.h"

namespace tandem::acero_lite {
namespace {

using parquet::Encoding;

// A page ends with the part that takes it to either of these, as libparquet's would.
constexpr std::int64_t kPageRows = parquet::kDefaultMaxRowsPerPage;
constexpr std::int64_t kPageBytes = parquet::kDefaultDataPageSize;

// The values that are not null, as Parquet stores them. Floats become the integers with the same
// bits, so that a dictionary keeps -0.0 and each NaN apart.
StatusOr<Column> StoredValues(const Column& part, parquet::Type::type physical, Pool* pool) {
  Column present = part;
  if (!part.validity().all()) {
    TANDEM_ASSIGN_OR_RETURN(present,
                            Take(WithoutValidity(part), ValidRows(*part.data(), pool), pool));
  }
  if (physical == parquet::Type::BYTE_ARRAY) return present;

  const bool wide = physical == parquet::Type::INT64 || physical == parquet::Type::DOUBLE;
  const TypePtr stored = wide ? arrow::int64() : arrow::int32();
  TANDEM_ASSIGN_OR_RETURN(const ArrayPtr plain, Flatten(present, pool));
  if (FlatWidth(*plain->type) < stored->byte_width()) return CastArray(plain, stored, pool);
  if (!IsDecimal(*plain->type))
    return Column(arrow::ArrayData::Make(stored, plain->length, {nullptr, plain->buffers[1]}, 0,
                                         plain->offset));
  return VisitWidth(stored->byte_width(), [&]<class Stored>(Stored) -> Column {
    const auto* halves = plain->GetValues<std::uint64_t>(1, 2 * plain->offset);
    PodVector<Stored> narrowed(pool, plain->length);
    for (std::int64_t i = 0; i < narrowed.size(); ++i)
      narrowed[i] = static_cast<Stored>(halves[2 * i]);
    return MakeFlat(stored, std::move(narrowed));
  });
}

void AppendPlain(const arrow::ArrayData& values, PodVector<std::uint8_t>& out) {
  if (const int width = FlatWidth(*values.type)) {
    return out.Append({values.GetValues<std::uint8_t>(1, values.offset * width),
                       static_cast<std::size_t>(values.length * width)});
  }
  const Strings strings(values);
  const std::string_view joined = strings.Joined(values.length);
  std::uint8_t* next = out.Extend(std::ssize(joined) + 4 * values.length);
  for (std::int64_t i = 0, count = values.length; i < count; ++i) {
    const std::string_view text = strings[i];
    const auto length = static_cast<std::uint32_t>(text.size());
    std::memcpy(next, &length, sizeof(length));
    if (length > 0)
      CopyBytes(next + sizeof(length), text.begin(), length, joined.end() - text.begin());
    next += sizeof(length) + length;
  }
}

class FlatChunkEncoder {
 public:
  FlatChunkEncoder(const parquet::ColumnDescriptor& column, const EncoderOptions& options)
      : column_(column),
        pool_(options.pool),
        unused_(parquet::ColumnChunkMetaDataBuilder::Make(parquet::default_writer_properties(),
                                                          &column)),
        framer_(
            parquet::PageWriter::Open(out_, options.compression, unused_.get(), -1, -1, pool_)) {}

  StatusOr<EncodedChunk> Run(std::span<const Column> parts) {
    std::vector<Column> values;
    std::int64_t present = 0;
    for (const Column& part : parts) {
      TANDEM_ASSIGN_OR_RETURN(values.emplace_back(),
                              StoredValues(part, column_.physical_type(), pool_));
      chunk_.values += part.rows();
      present += values.back().rows();
    }
    if (present < chunk_.values && column_.max_definition_level() == 0)
      return DataError("column '", column_.name(), "' is declared not to hold nulls, but does");
    TANDEM_RETURN_IF_ERROR(TryDictionary(values, present));

    for (std::size_t first = 0, end = 0; first < parts.size(); first = end) {
      for (std::int64_t rows = 0, bytes = 0;
           end < parts.size() && rows < kPageRows && bytes < kPageBytes; ++end) {
        rows += parts[end].rows();
        bytes += values[end].bytes();
      }
      TANDEM_RETURN_IF_ERROR(WriteDataPage(parts.subspan(first, end - first),
                                           std::span(values).subspan(first, end - first)));
    }

    chunk_.statistics = statistics_->Encode();
    chunk_.statistics->set_null_count(chunk_.values - present);
    chunk_.statistics->ApplyStatSizeLimits(parquet::DEFAULT_MAX_STATISTICS_SIZE);
    chunk_.stored_bytes = out_->position();
    chunk_.pages = out_->Take();
    return std::move(chunk_);
  }

 private:
  // If a dictionary pays, writes its page and sets the codes.
  Status TryDictionary(std::span<const Column> values, std::int64_t count) {
    TANDEM_ASSIGN_OR_RETURN(const bool promising, count > 0 ? RepeatsEnough(values, pool_) : false);
    if (!promising) return absl::OkStatus();
    GroupIndex index({&values[0].type(), 1}, {.pool = pool_});
    codes_.reserve(count);
    for (const Column& part : values) {
      if (part.rows() > 0)
        TANDEM_RETURN_IF_ERROR(index.Assign({&part, 1}, part.rows(), codes_.Extend(part.rows())));
      if (index.size() > count / 2 + 1) return absl::OkStatus();
    }

    const auto size = static_cast<std::int32_t>(index.size());
    TANDEM_ASSIGN_OR_RETURN(const std::vector<Batch> entries, index.TakeKeys());
    for (const Batch& batch : entries) AddPlain(*batch.columns[0].data());
    chunk_.uncompressed_bytes += framer_->WriteDictionaryPage({PageSoFar(), size, Encoding::PLAIN});
    chunk_.dictionary_bytes = out_->position();
    chunk_.dictionary_pages[Encoding::PLAIN] = 1;
    code_width_ = std::max<int>(std::bit_width(static_cast<unsigned>(size - 1)), 1);
    return absl::OkStatus();
  }

  Status WriteDataPage(std::span<const Column> parts, std::span<const Column> values) {
    std::int32_t rows = 0;
    std::int64_t present = 0;
    for (const Column& part : parts) rows += static_cast<std::int32_t>(part.rows());
    for (const Column& part : values) present += part.rows();

    page_.clear();
    if (column_.max_definition_level() == 1) AddLevels(parts, rows, present);
    if (code_width_ > 0) {
      page_.push_back(static_cast<std::uint8_t>(code_width_));
      AppendRuns(std::span(codes_).subspan(std::exchange(codes_written_, codes_written_ + present),
                                           present),
                 code_width_, page_);
    }
    for (std::size_t i = 0; code_width_ == 0 && i < values.size(); ++i) {
      TANDEM_ASSIGN_OR_RETURN(const ArrayPtr plain, Flatten(values[i], pool_));
      if (plain->length > 0) AddPlain(*plain);
    }

    BufferPtr stored = PageSoFar();
    if (framer_->has_compressor()) {
      framer_->Compress(*stored, compressed_.get());
      stored = compressed_;
    }
    const Encoding::type encoding = code_width_ > 0 ? Encoding::RLE_DICTIONARY : Encoding::PLAIN;
    chunk_.uncompressed_bytes += framer_->WriteDataPage(
        parquet::DataPageV1(stored, rows, encoding, Encoding::RLE, Encoding::RLE, page_.size()));
    ++chunk_.data_pages[encoding];
    return absl::OkStatus();
  }

  // They come first in the page, after their length.
  void AddLevels(std::span<const Column> parts, std::int64_t rows, std::int64_t present) {
    page_.resize(sizeof(std::uint32_t));
    if (present == rows) {
      AppendRepeatedRun(1, rows, 1, page_);
    } else {
      PodVector<std::uint32_t> levels(pool_);
      levels.reserve(rows);
      for (const Column& part : parts) {
        std::uint32_t* const level = levels.Extend(part.rows());
        const Validity valid = part.validity();
        for (std::int64_t row = 0, count = part.rows(); row < count; ++row) level[row] = valid[row];
      }
      AppendRuns(levels, 1, page_);
    }
    const auto length = static_cast<std::uint32_t>(page_.size() - sizeof(std::uint32_t));
    std::memcpy(page_.data(), &length, sizeof(length));
  }

  void AddPlain(const arrow::ArrayData& values) {
    AppendPlain(values, page_);
    const auto update = [&]<class Physical>(Physical) {
      static_cast<parquet::TypedStatistics<Physical>&>(*statistics_)
          .Update(values.GetValues<typename Physical::c_type>(1), values.length, /*null_count=*/0);
    };
    switch (column_.physical_type()) {
      case parquet::Type::INT32:
        return update(parquet::Int32Type());
      case parquet::Type::INT64:
        return update(parquet::Int64Type());
      case parquet::Type::FLOAT:
        return update(parquet::FloatType());
      case parquet::Type::DOUBLE:
        return update(parquet::DoubleType());
      default:
        static_cast<parquet::ByteArrayStatistics&>(*statistics_)
            .Update(*arrow::MakeArray(values.Copy()));
    }
  }

  BufferPtr PageSoFar() const {
    return std::make_shared<arrow::Buffer>(page_.data(), page_.size());
  }

  const parquet::ColumnDescriptor& column_;
  Pool* const pool_;
  const std::shared_ptr<ByteList> out_ = std::make_shared<ByteList>(pool_);
  const std::unique_ptr<parquet::ColumnChunkMetaDataBuilder> unused_;  // The framer wants one.
  const std::unique_ptr<parquet::PageWriter> framer_;
  const std::shared_ptr<parquet::Statistics> statistics_ =
      parquet::Statistics::Make(&column_, pool_);
  const std::shared_ptr<arrow::ResizableBuffer> compressed_ = parquet::AllocateBuffer(pool_);
  PodVector<std::uint8_t> page_{pool_};
  PodVector<std::uint32_t> codes_{pool_};
  std::int64_t codes_written_ = 0;
  int code_width_ = 0;  // Zero without a dictionary.
  EncodedChunk chunk_;
};

}  // namespace

bool IsFlatField(const parquet::ColumnDescriptor& column, const arrow::Field& field) {
  const TypePtr type = WorkingType(field.type());
  // Parquet has no unit of seconds, and only libparquet keeps the order of a user's dictionary.
  const bool converted =
      type->Equals(arrow::time32(arrow::TimeUnit::SECOND)) ||
      (type->id() == arrow::Type::TIMESTAMP &&
       static_cast<const arrow::TimestampType&>(*type).unit() == arrow::TimeUnit::SECOND);
  return !converted && field.type()->id() != arrow::Type::DICTIONARY &&
         column.physical_type() != parquet::Type::FIXED_LEN_BYTE_ARRAY &&
         PlainDecoder::Supports(column, *type);
}

StatusOr<EncodedChunk> EncodeFlatChunk(const parquet::ColumnDescriptor& column,
                                       std::span<const Column> parts,
                                       const EncoderOptions& options) {
  return FlatChunkEncoder(column, options).Run(parts);
}

}  // namespace tandem::acero_lite
