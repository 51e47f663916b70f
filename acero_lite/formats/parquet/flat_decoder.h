// Decodes one column chunk of the commonest kind: not in a list, and plain or dictionary-encoded.
// Unlike Arrow's reader it keeps codes as codes, copies only the selected rows, and does not even
// decompress a page that is skipped whole.
//
// Failure: may also throw what PageReader throws.
#pragma once

#include <cstdint>

#include "tandem/acero_lite/formats/parquet/page_reader.h"
#include "tandem/acero_lite/formats/parquet/plain_decoder.h"
#include "tandem/acero_lite/formats/parquet/rle_decoder.h"

namespace tandem::acero_lite {

class FlatDecoder {
 public:
  static bool Supports(const parquet::ColumnDescriptor& column, const ColumnChunk& chunk,
                       const arrow::DataType& type);

  FlatDecoder(const parquet::ColumnDescriptor& column, TypePtr type, PageReader pages,
              std::int64_t chunk_rows, Pool* pool);

  // The longest value in the dictionary, which a chunk's stored size does not show. Call it first.
  StatusOr<std::int64_t> LongestCodedBytes();

  // The selected rows of the `count` from row `first`. Rows are read in order, and gaps are
  // skipped.
  StatusOr<Column> Read(std::int64_t first, std::int64_t count, Selection selection);

 private:
  // Passes over a page that ends by the row `wanted`.
  Status NextPage(std::int64_t wanted);
  Status StartDictionary(const Page& page);
  Status StartDataPage(const Page& page);
  StatusOr<PageBytes> StartLevels(const Page& page);

  // These stay within the current page.
  StatusOr<Column> ReadRows(std::int64_t count, Selection selection);
  bool TryReadLevels(std::uint64_t* present, std::int64_t count);
  StatusOr<Column> ReadWithNulls(PodVector<std::uint64_t> present, std::int64_t count,
                                 Selection selection);
  StatusOr<Column> ReadValues(std::int64_t count, Selection picks, BufferPtr validity);

  const std::uint32_t max_level_;  // That of a value. Any lower one is a null.
  const TypePtr type_;
  const std::int64_t chunk_rows_;
  Pool* const pool_;
  PageReader pages_;
  DictionaryPtr dictionary_;
  std::int64_t row_ = 0;  // The next to be decoded.

  std::int64_t page_rows_left_ = 0;
  bool page_has_codes_ = false;
  bool page_may_have_nulls_ = false;
  RleDecoder levels_;
  RleDecoder codes_;
  PlainDecoder plain_;
};

}  // namespace tandem::acero_lite
