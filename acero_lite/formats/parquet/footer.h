// A Parquet file's footer, and what it says about a row group without reading it.
#pragma once

#include <exception>
#include <memory>
#include <new>
#include <vector>

#include "parquet/metadata.h"

#include "tandem/acero_lite/expr/facts.h"
#include "tandem/acero_lite/io/input_file.h"

namespace tandem::acero_lite {

// How a file's columns map to Arrow's. The files of a dataset usually share one.
struct ParquetLayout {
  std::shared_ptr<parquet::FileMetaData> origin;  // The footer that it was derived from.
  SchemaPtr schema;
  std::vector<std::vector<int>> leaves;  // For each field, the Parquet columns that store it.
};

struct ParquetFooter {
  std::shared_ptr<parquet::FileMetaData> metadata;
  std::shared_ptr<const ParquetLayout> layout;
};

inline constexpr std::int64_t kMaxFooterBytes = 256 * kMiB;

// Reuses `likely`, if given, where it fits: deriving a layout costs more than parsing a footer.
Future<ParquetFooter> ReadFooter(InputFilePtr file, std::shared_ptr<const ParquetLayout> likely);

// Claims only what every writer's statistics can be trusted for.
ColumnFacts FactsOfChunk(const parquet::ColumnDescriptor& column,
                         const parquet::ColumnChunkMetaData& chunk, const TypePtr& type,
                         Pool* pool);

// libparquet reports a bad file by throwing.
template <class Fn>
auto CatchParquetErrors(Fn fn) -> decltype(fn()) {
  try {
    return fn();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    return DataError("the Parquet file is corrupt or unsupported: ", error.what());
  }
}

}  // namespace tandem::acero_lite
