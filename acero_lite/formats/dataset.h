// The files behind a scan, and their schema.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tandem/acero_lite/expr/expr.h"
#include "tandem/acero_lite/formats/file_format.h"
#include "tandem/acero_lite/formats/format_names.h"
#include "tandem/acero_lite/formats/partitioning.h"

namespace tandem::acero_lite {

// A dataset that has been listed and typed once, so that other processes can scan parts of it
// alike.
struct DatasetSnapshot {
  std::string base;
  Format format;
  std::vector<FileEntry> files;
  SchemaPtr file_schema;
  SchemaPtr partition_schema;
};

struct ScanSource {
  // A file, directory or glob, on local disk or under s3://; or "-" for standard input.
  std::string uri;
  // By default, by the files' extension or else their first bytes.
  std::optional<Format> format;
  FormatOptions options;
  // If given, `uri` is a path on it. It is called from I/O threads.
  FileSystemPtr filesystem;
  // If given, it stands in for listing the files and reading their schemas.
  std::shared_ptr<const DatasetSnapshot> snapshot;
};

struct DataFile {
  FileEntry entry;
  std::int32_t partition_row = 0;
  bool inspected = false;
  std::shared_ptr<const void> details;  // From Inspect, if there was room to keep them.
  InputFilePtr pipe;                    // Which cannot be opened twice.
};

struct Dataset {
  Location location;
  std::string base;
  Format format_name = Format::kParquet;
  FileFormatPtr format;
  std::vector<DataFile> files;  // Less those that the partition filters ruled out.
  std::int64_t files_skipped = 0;
  SchemaPtr file_schema;
  Partitions partitions;
  std::optional<std::int64_t> rows;  // If every file says.
  std::optional<std::int64_t> row_groups;

  std::int64_t bytes() const;
  InputFilePtr Open(QueryContext& context, const DataFile& file) const;

  // Names the file in an error, unless it is only the query's stop.
  Status Blame(const DataFile& file, const Status& status) const;
};

// Lists the files, types the partition keys, drops the files that `filters` rule out by those keys
// alone, and only then opens the rest for their schemas. Call it on the CPU executor.
Future<std::shared_ptr<Dataset>> OpenDataset(QueryContext& context, ScanSource source,
                                             std::vector<Expr> filters);

}  // namespace tandem::acero_lite
