// Goes through the pages of one column chunk, and checks and decompresses only those asked for.
//
// Failure: may also throw what ThriftReader throws.
#pragma once

#include <cstdint>
#include <optional>

#include "parquet/types.h"

#include "tandem/acero_lite/formats/parquet/footer.h"
#include "tandem/acero_lite/formats/parquet/page_codec.h"

namespace tandem::acero_lite {

// Its numbers are not negative, and its enumerations may be any that Parquet ever adds.
struct Page {
  bool has_rows() const {
    return type == parquet::PageType::DATA_PAGE || type == parquet::PageType::DATA_PAGE_V2;
  }

  std::int64_t type = parquet::PageType::UNDEFINED;
  std::int64_t values = 0;
  std::int64_t encoding = parquet::Encoding::PLAIN;
  std::int64_t definition_encoding = parquet::Encoding::RLE;
  std::int64_t repetition_encoding = parquet::Encoding::RLE;

  // In version 2 the levels come first, and are never compressed.
  std::int64_t repetition_bytes = 0;
  std::int64_t definition_bytes = 0;

  bool compressed = true;
  std::int64_t uncompressed_bytes = 0;
  std::optional<std::uint32_t> checksum;
  PageBytes stored;
};

class PageReader {
 public:
  static constexpr std::int64_t kMaxPageBytes = 1024 * kMiB;

  // `stored` is the chunk's range of the file.
  PageReader(const ParquetLayout& layout, int leaf, const ColumnChunk& chunk, BufferPtr stored,
             Pool* pool);

  // The next page's header. Fails if there is none, it is beyond the limit, or its levels are not
  // RLE.
  StatusOr<Page> Next();

  // The page after its version 2 levels, until the next call.
  StatusOr<PageBytes> Load(const Page& page);

 private:
  const parquet::ColumnDescriptor& column_;
  BufferPtr stored_;
  std::string_view rest_;
  PageCodec codec_;
  const bool always_compressed_;  // Early versions of libparquet said otherwise of some pages.
  PodVector<std::uint8_t> decompressed_;
};

}  // namespace tandem::acero_lite
