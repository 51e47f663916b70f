#include "tandem/acero_lite/data/batch.h"

namespace tandem::acero_lite {

StatusOr<Batch> Batch::Empty(const arrow::Schema& schema, Pool* pool) {
  Batch batch;
  for (const FieldPtr& field : schema.fields()) {
    TANDEM_ASSIGN_OR_RETURN(batch.columns.emplace_back(), Column::Nulls(field->type(), 0, pool));
  }
  return batch;
}

std::int64_t Batch::bytes() const {
  // The objects around a column's buffers, which is all that a very short one costs.
  constexpr std::int64_t kColumnOverheadBytes = 384;
  std::int64_t bytes = sizeof(Batch);
  for (const Column& column : columns) bytes += kColumnOverheadBytes + column.bytes();
  return bytes;
}

std::int64_t Batch::row_bytes() const {
  std::int64_t bytes = 0;
  for (const Column& column : columns) bytes += column.bytes();
  return bytes / std::max<std::int64_t>(rows, 1);
}

Batch Batch::Slice(std::int64_t first, std::int64_t count) const {
  if (count == rows) return *this;
  Batch slice{.rows = count, .position = position};
  for (const Column& column : columns) slice.columns.push_back(column.Slice(first, count));
  return slice;
}

std::vector<Column> Batch::Pick(std::span<const int> indices) const {
  std::vector<Column> picked;
  picked.reserve(indices.size());
  for (const int index : indices) picked.push_back(columns[index]);
  return picked;
}

std::vector<Column> PartsOf(std::span<const Batch> batches, int column) {
  std::vector<Column> parts;
  for (const Batch& batch : batches) parts.push_back(batch.columns[column]);
  return parts;
}

std::int64_t TotalRows(std::span<const Batch> batches) {
  std::int64_t rows = 0;
  for (const Batch& batch : batches) rows += batch.rows;
  return rows;
}

std::int64_t TotalBytes(std::span<const Batch> batches) {
  std::int64_t bytes = 0;
  for (const Batch& batch : batches) bytes += batch.bytes();
  return bytes;
}

}  // namespace tandem::acero_lite
