#include "tandem/acero_lite/formats/parquet/statistics.h"

#include "parquet/statistics.h"

#include "tandem/acero_lite/formats/parquet/plain_decoder.h"
#include "tandem/acero_lite/formats/parquet/thrift_reader.h"

namespace tandem::acero_lite {
namespace {

parquet::EncodedStatistics ReadStatistics(std::string_view stored,
                                          const parquet::ColumnDescriptor& column) {
  // Files that define no order for the column have their bounds in an older pair of fields.
  const int max_field =
      column.column_order().get_order() == parquet::ColumnOrder::UNDEFINED ? 1 : 5;
  parquet::EncodedStatistics statistics;
  ThriftReader thrift(stored);
  thrift.Struct([&](std::int64_t field) {
    if (field == max_field) statistics.set_max(std::string(thrift.Bytes()));
    if (field == max_field + 1) statistics.set_min(std::string(thrift.Bytes()));
    if (field == 3) statistics.set_null_count(thrift.Integer());
    if (field == 7 && max_field == 5) statistics.is_max_value_exact = thrift.Bool();
  });
  return statistics;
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

ColumnFacts FactsOfChunk(const ParquetLayout& layout, int leaf, const ColumnChunk& chunk,
                         const TypePtr& type, Pool* pool) {
  const parquet::ColumnDescriptor& column = layout.column(leaf);
  if (chunk.statistics.empty() || column.max_repetition_level() > 0 ||
      !PlainDecoder::Supports(column, *type)) {
    return {};
  }
  const parquet::EncodedStatistics statistics = ReadStatistics(chunk.statistics, column);
  if (!layout.metadata->writer_version().HasCorrectStatistics(column.physical_type(), statistics,
                                                              column.sort_order())) {
    return {};
  }

  ColumnFacts facts;
  if (statistics.has_null_count) {
    facts.may_be_null = statistics.null_count != 0;
    facts.may_be_value = statistics.null_count != chunk.values || statistics.has_min;
  }
  if (!statistics.has_min || !statistics.has_max || !column.can_use_min_max()) return facts;
  std::optional<Ordinal> min = DecodeBound(column, statistics.min(), type, pool);
  std::optional<Ordinal> max = DecodeBound(column, statistics.max(), type, pool);
  // A NaN bound means that the writer's comparisons were off, so the other one is no better.
  if (!min || !max || *min > *max) return facts;
  if (auto* text = std::get_if<std::string>(&*max);
      text != nullptr && !statistics.is_max_value_exact.value_or(false)) {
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
