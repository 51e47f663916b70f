// One column of one row group, ready to go anywhere in a Parquet file, and the two ways to make it.
//
// Failure: may also throw what libparquet throws.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "parquet/metadata.h"
#include "parquet/statistics.h"

#include "tandem/acero_lite/write/encoder.h"

namespace tandem::acero_lite {

struct EncodedChunk {
  using PageCounts = std::map<parquet::Encoding::type, std::int32_t>;

  std::vector<BufferPtr> pages;
  std::int64_t stored_bytes = 0;
  std::int64_t dictionary_bytes = 0;  // At the start of the pages.
  std::int64_t uncompressed_bytes = 0;
  std::int64_t values = 0;
  PageCounts dictionary_pages;
  PageCounts data_pages;
  std::optional<parquet::EncodedStatistics> statistics;
};

// flat_chunk.cc: the commonest columns. Coded values are looked up once each, and statistics come
// from the dictionary.
bool IsFlatField(const parquet::ColumnDescriptor& column, const arrow::Field& field);
StatusOr<EncodedChunk> EncodeFlatChunk(const parquet::ColumnDescriptor& column,
                                       std::span<const Column> parts,
                                       const EncoderOptions& options);

// library_chunks.cc: any columns, by libparquet. Gives a chunk for each leaf of the schema.
StatusOr<std::vector<EncodedChunk>> EncodeWithLibrary(std::span<const Batch> rows,
                                                      const EncoderOptions& options);
// The footer of a file without rows.
StatusOr<std::shared_ptr<parquet::FileMetaData>> EmptyFooter(const EncoderOptions& options);
parquet::WriterProperties::Builder WriterPropertiesOf(const EncoderOptions& options);

// dictionary_choice.cc: whether a sample suggests that the column is worth a dictionary. Building
// one for mostly distinct values would be the slowest part of writing them.
StatusOr<bool> RepeatsEnough(std::span<const Column> parts, Pool* pool);

}  // namespace tandem::acero_lite
