// Works out how a CSV column is typed and spelled, and converts it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tandem/acero_lite/formats/text/csv_index.h"
#include "tandem/acero_lite/formats/text/spellings.h"
#include "tandem/acero_lite/formats/text/text_reader.h"

namespace tandem::acero_lite {

// What is not given is worked out from each file.
struct CsvOptions : TextOptions {
  std::optional<char> delimiter;
  std::optional<bool> header;
  std::optional<std::int64_t> skip;  // Lines before the header.
  std::optional<char> decimal;
  std::string date_format;
  // Besides an empty field. By default NA and its like, but only where they cannot be text.
  std::optional<std::vector<std::string>> nulls;
};

struct CsvColumn {
  std::string name;
  TypePtr type = arrow::null();
  NumberSpelling number;
  DateOrder date_order = DateOrder::kYearFirst;
  bool uses_date_format = false;
  bool declared = false;  // Its type is from the options, not from the sample.
  bool padded = false;    // Its text has spaces around it that only line the file up.
  Status ambiguity;       // Raised if the column is read.
};

// Some records of a block.
struct CsvRows {
  const TextBlock& block;
  const CsvRecords& records;
  std::int64_t first;
  std::int64_t count;
};

class CsvTyper {
 public:
  CsvTyper(const CsvOptions& options, char delimiter) : options_(options), delimiter_(delimiter) {}

  // The first `width` columns, without their names.
  std::vector<CsvColumn> Infer(const CsvRows& rows, int width) const;

  // Whether a field would be a value of the column.
  bool Accepts(const CsvColumn& column, std::string_view raw) const;

  // The selected rows of one field, as `column.type`.
  StatusOr<ArrayPtr> Convert(const CsvColumn& column, int field, const CsvRows& rows,
                             Selection selection, Pool* pool) const;

 private:
  class Inference;
  class Conversion;

  // The field without quotes or spaces, or nothing if it is null in a column that is not text.
  std::optional<std::string_view> ValueOf(std::string_view raw, std::string& scratch) const;
  bool IsListedNull(std::string_view text) const;
  std::optional<DateTime> ParseDate(const CsvColumn& column, std::string_view text) const;

  const CsvOptions& options_;
  char delimiter_;
};

}  // namespace tandem::acero_lite
