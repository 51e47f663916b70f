// Works out from the start of a CSV file what separates its fields, where its header is, and what
// its columns hold. What could be read in two ways is an error that names the option to settle it.
#pragma once

#include <cstdint>
#include <vector>

#include "tandem/acero_lite/formats/text/csv_columns.h"

namespace tandem::acero_lite {

struct CsvLayout {
  char delimiter = ',';
  std::int64_t data_offset = 0;  // Past any title and the header.
  std::int64_t lines_before_data = 0;
  std::vector<CsvColumn>
      columns;  // One per field. Those without a name are margins, and must be empty.

  // Whether a larger sample might tell more.
  bool has_doubts() const;
};

// `sample` ends at a line break, though perhaps not at the end of a record.
StatusOr<CsvLayout> SniffCsv(const TextBlock& sample, const CsvOptions& options, Pool* pool);

// Fails if a record has too few fields, or text beyond or between the columns.
Status CheckWidths(const CsvLayout& layout, const CsvRows& rows);

}  // namespace tandem::acero_lite
