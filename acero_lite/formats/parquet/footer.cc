#include "tandem/acero_lite/formats/parquet/footer.h"

#include <algorithm>
#include <cstring>

#include "arrow/util/key_value_metadata.h"
#include "parquet/arrow/schema.h"
#include "parquet/statistics.h"

#include "tandem/acero_lite/formats/parquet/plain_decoder.h"

namespace tandem::acero_lite {
namespace {

constexpr std::string_view kMagic = "PAR1";
constexpr std::int64_t kTrailerBytes = 8;  // The footer's length, then the magic.
// Enough of a file's end to hold most footers.
constexpr std::int64_t kTailBytes = 8 * kKiB;
constexpr std::int64_t kSlowTailBytes = 64 * kKiB;

bool Fits(const ParquetLayout& layout, const parquet::FileMetaData& metadata) {
  const auto& a = layout.origin->key_value_metadata();
  const auto& b = metadata.key_value_metadata();
  return layout.origin->schema()->Equals(*metadata.schema()) &&
         (a == nullptr || b == nullptr ? a == b : a->Equals(*b));
}

StatusOr<ParquetFooter> ParseFooter(const std::uint8_t* bytes, std::uint32_t length,
                                    std::shared_ptr<const ParquetLayout> likely) {
  const std::shared_ptr<parquet::FileMetaData> metadata =
      parquet::FileMetaData::Make(bytes, &length);
  std::int64_t rows = 0;
  for (int i = 0; i < metadata->num_row_groups(); ++i) {
    const std::int64_t more = metadata->RowGroup(i)->num_rows();
    if (more < 0 || __builtin_add_overflow(rows, more, &rows))
      return DataError("the footer is corrupt: a row count is out of range");
  }
  if (rows < metadata->num_rows())
    return DataError("the footer is corrupt: its row groups have fewer rows than the file");
  if (likely != nullptr && Fits(*likely, *metadata))
    return ParquetFooter{metadata, std::move(likely)};

  auto layout = std::make_shared<ParquetLayout>(metadata);
  const parquet::SchemaDescriptor& columns = *metadata->schema();
  TANDEM_RETURN_IF_ERROR(parquet::arrow::FromParquetSchema(
      &columns, parquet::ArrowReaderProperties(), metadata->key_value_metadata(), &layout->schema));
  layout->leaves.resize(layout->schema->num_fields());
  for (int leaf = 0; leaf < columns.num_columns(); ++leaf) {
    layout->leaves.at(columns.group_node()->FieldIndex(*columns.GetColumnRoot(leaf)))
        .push_back(leaf);
  }
  return ParquetFooter{metadata, std::move(layout)};
}

std::optional<Ordinal> DecodeBound(const parquet::ColumnDescriptor& column,
                                   const std::string& bytes, const TypePtr& type, Pool* pool) {
  if (IsBytes(*type)) return bytes;
  PlainDecoder decoder(column, type, pool);
  decoder.Reset({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
  const StatusOr<ArrayPtr> value = decoder.Read(1, nullptr, nullptr);
  return value.ok() ? OrdinalOf(**value, 0) : std::nullopt;
}

}  // namespace

Future<ParquetFooter> ReadFooter(InputFilePtr file, std::shared_ptr<const ParquetLayout> likely) {
  const std::int64_t size = file->size();
  if (size == 0) co_return DataError("not a Parquet file: it is empty");
  const std::int64_t guess =
      std::min(size, file->has_slow_requests() ? kSlowTailBytes : kTailBytes);
  TANDEM_CO_ASSIGN_OR_RETURN(BufferPtr tail, co_await file->Read({size - guess, guess}));
  if (std::string_view(*tail).ends_with("PARE"))
    co_return absl::UnimplementedError("the Parquet file is encrypted");
  if (size < kTrailerBytes + std::ssize(kMagic) || !std::string_view(*tail).ends_with(kMagic)) {
    TANDEM_CO_ASSIGN_OR_RETURN(const BufferPtr head,
                               co_await file->Read({0, std::min(size, std::ssize(kMagic))}));
    co_return DataError(std::string_view(*head) == kMagic
                            ? "the Parquet file is truncated: its footer is missing"
                            : "not a Parquet file: it does not start with PAR1");
  }
  std::uint32_t length = 0;
  std::memcpy(&length, tail->data() + tail->size() - kTrailerBytes, sizeof(length));
  const std::int64_t needed = length + kTrailerBytes;
  if (needed > size)
    co_return DataError(
        "the Parquet file is truncated or corrupt: its footer is longer than the file");
  if (length > kMaxFooterBytes)
    co_return absl::ResourceExhaustedError(
        "the Parquet footer is larger than the limit of 256 MiB");
  if (needed > tail->size()) {
    TANDEM_CO_ASSIGN_OR_RETURN(tail, co_await file->Read({size - needed, needed}));
  }
  co_return CatchParquetErrors(
      [&] { return ParseFooter(tail->data() + tail->size() - needed, length, std::move(likely)); });
}

ColumnFacts FactsOfChunk(const parquet::ColumnDescriptor& column,
                         const parquet::ColumnChunkMetaData& chunk, const TypePtr& type,
                         Pool* pool) {
  if (column.max_repetition_level() > 0 || !PlainDecoder::Supports(column, *type)) return {};
  // libparquet withholds the statistics of writers that are known to have got them wrong.
  const std::shared_ptr<parquet::EncodedStatistics> statistics = chunk.encoded_statistics();
  if (statistics == nullptr) return {};
  ColumnFacts facts;
  if (statistics->has_null_count) {
    facts.may_be_null = statistics->null_count != 0;
    facts.may_be_value = statistics->null_count != chunk.num_values() || statistics->has_min;
  }
  if (!statistics->has_min || !statistics->has_max) return facts;
  std::optional<Ordinal> min = DecodeBound(column, statistics->min(), type, pool);
  std::optional<Ordinal> max = DecodeBound(column, statistics->max(), type, pool);
  // A NaN bound means that the writer's comparisons were off, so the other one is no better.
  if (!min || !max || *min > *max) return facts;
  if (auto* text = std::get_if<std::string>(&*max);
      text != nullptr && !statistics->is_max_value_exact.value_or(false)) {
    // It may have been cut short without being rounded up.
    while (!text->empty() && text->back() == '\xFF') text->pop_back();
    if (text->empty()) {
      max.reset();
    } else {
      ++text->back();
    }
  }
  facts.min = std::move(min);
  facts.max = std::move(max);
  return facts;
}

}  // namespace tandem::acero_lite
