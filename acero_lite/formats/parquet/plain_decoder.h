// Reads Parquet's PLAIN encoding straight into a working type, copying only the values asked for.
#pragma once

#include <cstdint>
#include <span>

#include "parquet/schema.h"

#include "tandem/acero_lite/expr/row_filter.h"

namespace tandem::acero_lite {

class PlainDecoder {
 public:
  // Whether values stored as `column` can be read as `type`.
  static bool Supports(const parquet::ColumnDescriptor& column, const arrow::DataType& type);

  PlainDecoder(const parquet::ColumnDescriptor& column, TypePtr type, Pool* pool);

  void Reset(std::span<const std::uint8_t> bytes) { bytes_ = bytes; }

  // Consumes `count` values, and returns those at `picks`. Rows that `validity` marks as null have
  // some pick all the same.
  StatusOr<ArrayPtr> Read(std::int64_t count, Selection picks, BufferPtr validity);

 private:
  StatusOr<ArrayPtr> ReadStrings(std::int64_t count, Selection picks, BufferPtr validity);

  TypePtr type_;
  Pool* pool_;
  bool big_endian_;
  int stored_bytes_;  // Zero for strings.
  std::span<const std::uint8_t> bytes_;
};

Status TruncatedPageError();

}  // namespace tandem::acero_lite
