// Reads one row group of a Parquet file. FlatDecoder takes the columns that it can, and Arrow's
// reader the rest.
#pragma once

#include <vector>

#include "tandem/acero_lite/formats/file_format.h"
#include "tandem/acero_lite/formats/parquet/footer.h"

namespace tandem::acero_lite {

// Fetches `fields` of `group`. All the arguments must outlive the reader.
Future<UnitReaderPtr> LoadRowGroup(InputFile& file, const ParquetFooter& footer,
                                   const RowGroup& group, const std::vector<int>& fields);

}  // namespace tandem::acero_lite
