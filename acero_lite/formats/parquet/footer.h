// A Parquet file's footer. libparquet interprets its schema, and its row groups are read here.
#pragma once

#include <exception>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <vector>

#include "parquet/metadata.h"

#include "tandem/acero_lite/io/input_file.h"

namespace tandem::acero_lite {

// All of a footer but its rows. The files of a dataset usually share one.
struct ParquetLayout {
  const parquet::ColumnDescriptor& column(int leaf) const {
    return *metadata->schema()->Column(leaf);
  }

  std::string outline;  // The footer of a file with this layout and no rows.
  std::shared_ptr<parquet::FileMetaData> metadata;
  parquet::ArrowReaderProperties reading{/*use_threads=*/false};  // What `schema` was derived with.
  SchemaPtr schema;
  std::vector<std::vector<int>> leaves;  // For each field, the Parquet columns that store it.
};

// Throws what libparquet throws.
std::shared_ptr<parquet::FileMetaData> ParseWithLibrary(const std::string& footer);

// One column of one row group.
struct ColumnChunk {
  ReadRange range{};
  std::int64_t values = 0;
  std::int64_t uncompressed_bytes = 0;
  std::int64_t codec = 0;       // As Parquet numbers them.
  std::uint64_t encodings = 0;  // A bit for each that it uses. None if it is encrypted.
  std::string_view statistics;  // As stored, or empty.
};

struct RowGroup {
  std::int64_t rows = -1;
  std::vector<ColumnChunk> chunks;  // By leaf.
  std::string_view stored;
};

class ParquetFooter {
 public:
  static constexpr std::int64_t kMaxBytes = 256 * kMiB;

  // Reuses `likely`, if given, where it fits: deriving a layout costs more than all the rest.
  static Future<std::shared_ptr<const ParquetFooter>> Read(
      InputFilePtr file, std::shared_ptr<const ParquetLayout> likely,
      arrow::TimeUnit::type int96_unit);

  explicit ParquetFooter(std::string_view stored) : stored_(stored) {}
  ParquetFooter(const ParquetFooter&) = delete;
  ParquetFooter& operator=(const ParquetFooter&) = delete;

  const std::shared_ptr<const ParquetLayout>& layout() const { return layout_; }
  const std::vector<RowGroup>& groups() const { return groups_; }
  std::int64_t rows() const { return rows_; }

  // About the memory that it takes, leaving out a layout that it shares.
  std::int64_t bytes() const { return bytes_; }

  // The footer as libparquet would have it, if `group` were the file's only one. May throw.
  std::shared_ptr<parquet::FileMetaData> MetadataOf(const RowGroup& group) const;

 private:
  Status Parse(std::shared_ptr<const ParquetLayout> likely, arrow::TimeUnit::type int96_unit);
  std::string WithGroups(std::string_view list, std::string_view row_count) const;

  const std::string stored_;
  std::string_view stored_rows_;  // These two lie in stored_.
  std::string_view stored_groups_;
  std::shared_ptr<const ParquetLayout> layout_;
  std::vector<RowGroup> groups_;
  std::int64_t rows_ = 0;
  std::int64_t bytes_ = 0;
};

// libparquet and ThriftReader report a bad file by throwing.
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
