// Where and how a result is written. See docs/writing.md.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tandem/acero_lite/formats/format_names.h"
#include "tandem/acero_lite/io/location.h"

namespace tandem::acero_lite {

enum class WriteMode {
  kError,  // If the destination exists.
  kAppend,
  kOverwrite,
  kOverwritePartitions,  // Only those that get rows.
};

struct WriteOptions {
  // A file if it has a format's extension and nothing below asks for several; otherwise a
  // directory. "-" is standard output.
  std::string uri;
  // By default, by the extension, or else Parquet.
  std::optional<Format> format;
  WriteMode mode = WriteMode::kError;
  std::vector<std::string> partition_by;
  // By default Snappy for Parquet, what the extension says for text, and none for Arrow.
  std::string compression;
  std::optional<std::int64_t> max_rows_per_file;
  std::optional<std::int64_t> target_file_bytes;
  // If given, `uri` is a path on it. Unless it is the local one, it is treated as an object store.
  FileSystemPtr filesystem;
};

struct WriteSummary {
  std::int64_t files = 0;
  std::int64_t rows = 0;
  std::int64_t bytes = 0;
};

// Takes "error", "append", "overwrite" or "overwrite-partitions".
StatusOr<WriteMode> ParseWriteMode(std::string_view name);

}  // namespace tandem::acero_lite
