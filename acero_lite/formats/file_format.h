// What the scan needs of a file format. A file is a sequence of units, such as row groups or blocks
// of text, which are fetched and decoded independently.
//
// Threading: everything is called on the CPU executor, and leaves I/O to InputFile. A scanner or
//            reader belongs to one task at a time, and a scanner outlives its units.
// Failure:   messages leave naming the file to the caller.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/any_invocable.h"

#include "tandem/acero_lite/expr/row_filter.h"
#include "tandem/acero_lite/io/input_file.h"

namespace tandem::acero_lite {

// Decodes one unit a batch at a time, and each batch only as far as it is asked for.
class UnitReader {
 public:
  virtual ~UnitReader() = default;

  // Moves to the next batch and returns its rows, or zero at the end.
  virtual StatusOr<std::int64_t> NextBatch() = 0;

  // The `index`th of the selected columns, in a working type. At most once per batch.
  virtual StatusOr<Column> Fetch(int index, Selection selection) = 0;
};

using UnitReaderPtr = std::unique_ptr<UnitReader>;

struct ScanUnit {
  std::int64_t held_bytes = 0;  // What it takes in memory once loaded.
  std::int64_t file_bytes = 0;  // Its share of the file, for showing progress.
  std::optional<std::int64_t> rows;
  std::function<ColumnFacts(int index)> facts;  // Of the selected columns, if any are known.
  absl::AnyInvocable<Future<UnitReaderPtr>()> load;
};

class FileScanner {
 public:
  virtual ~FileScanner() = default;

  virtual SchemaPtr schema() const = 0;

  // Chooses columns by their index in schema(). Called once, before Next.
  virtual Status Select(std::vector<int> columns) = 0;

  // The next unit, or nothing at the end. One call at a time.
  virtual Future<std::optional<ScanUnit>> Next() = 0;
};

using FileScannerPtr = std::unique_ptr<FileScanner>;

struct FileSummary {
  SchemaPtr schema;
  std::optional<std::int64_t> rows;
  std::optional<std::int64_t> row_groups;
  std::shared_ptr<const void> details;  // Whatever saves Open from inspecting the file again.
  std::int64_t details_bytes = 0;
};

class FileFormat {
 public:
  virtual ~FileFormat() = default;

  // Whether its types are only guesses about text, so that text settles a conflict between files.
  virtual bool guesses_types() const { return false; }

  virtual Future<FileSummary> Inspect(InputFilePtr file) const = 0;

  // `details` is from Inspect. `dataset` is the schema of all the files together.
  virtual Future<FileScannerPtr> Open(InputFilePtr file, std::shared_ptr<const void> details,
                                      SchemaPtr dataset) const = 0;
};

using FileFormatPtr = std::shared_ptr<const FileFormat>;

// Options as a pipeline gives them, such as {"delimiter", {";"}}. A list or a map has several
// values.
using FormatOptions = std::map<std::string, std::vector<std::string>>;

// Files with more columns are refused.
inline constexpr int kMaxColumns = 20'000;

StatusOr<FileFormatPtr> MakeParquetFormat(const FormatOptions& options);
FileFormatPtr MakeIpcFormat();
StatusOr<FileFormatPtr> MakeCsvFormat(const FormatOptions& options);
StatusOr<FileFormatPtr> MakeJsonFormat(const FormatOptions& options);

// For decoders that give whole record batches of the selected columns, and then null.
UnitReaderPtr MakeBatchUnitReader(
    absl::AnyInvocable<StatusOr<std::shared_ptr<arrow::RecordBatch>>()> next,
    QueryContext& context);

}  // namespace tandem::acero_lite
