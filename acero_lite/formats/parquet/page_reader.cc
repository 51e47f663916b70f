// The numbers of the fields are those in the format's parquet.thrift.
#include "tandem/acero_lite/formats/parquet/page_reader.h"

#include <limits>

#include "arrow/util/crc32.h"

#include "tandem/acero_lite/formats/parquet/thrift_reader.h"

namespace tandem::acero_lite {
namespace {

std::int64_t ReadSize(ThriftReader& thrift) {
  const std::int64_t size = thrift.Integer();
  ThriftReader::Require(size >= 0 && size <= std::numeric_limits<std::int32_t>::max());
  return size;
}

// The part of the header for a dictionary page, or a data page of version 1.
void ReadDetails(ThriftReader& thrift, Page& page, bool has_levels) {
  thrift.Struct([&](std::int64_t field) {
    if (field == 1) page.values = ReadSize(thrift);
    if (field == 2) page.encoding = thrift.Integer();
    if (field == 3 && has_levels) page.definition_encoding = thrift.Integer();
    if (field == 4 && has_levels) page.repetition_encoding = thrift.Integer();
  });
}

void ReadDetailsV2(ThriftReader& thrift, Page& page) {
  thrift.Struct([&](std::int64_t field) {
    if (field == 1) page.values = ReadSize(thrift);
    if (field == 4) page.encoding = thrift.Integer();
    if (field == 5) page.definition_bytes = ReadSize(thrift);
    if (field == 6) page.repetition_bytes = ReadSize(thrift);
    if (field == 7) page.compressed = thrift.Bool();
  });
}

}  // namespace

PageReader::PageReader(const ParquetLayout& layout, int leaf, const ColumnChunk& chunk,
                       BufferPtr stored, Pool* pool)
    : column_(layout.column(leaf)),
      stored_(std::move(stored)),
      rest_(*stored_),
      codec_(chunk.codec),
      always_compressed_(layout.metadata->writer_version().VersionLt(
          parquet::ApplicationVersion::PARQUET_CPP_10353_FIXED_VERSION())),
      decompressed_(pool) {}

StatusOr<Page> PageReader::Next() {
  if (rest_.empty()) return DataError("a column is corrupt: it has fewer rows than its row group");
  Page page;
  std::size_t stored_bytes = 0;
  ThriftReader thrift(rest_);
  thrift.Struct([&](std::int64_t field) {
    if (field == 1) page.type = thrift.Integer();
    if (field == 2) page.uncompressed_bytes = ReadSize(thrift);
    if (field == 3) stored_bytes = ReadSize(thrift);
    if (field == 4) page.checksum = static_cast<std::uint32_t>(thrift.Integer());
    if (field == 5 || field == 7) ReadDetails(thrift, page, /*has_levels=*/field == 5);
    if (field == 8) ReadDetailsV2(thrift, page);
  });
  if (page.uncompressed_bytes > kMaxPageBytes)
    return absl::ResourceExhaustedError("a Parquet page is larger than the limit of 1 GiB");
  // Writers disagree on the order of BIT_PACKED's bits, and a wrong guess would move values.
  if ((column_.max_definition_level() > 0 && page.definition_encoding != parquet::Encoding::RLE) ||
      (column_.max_repetition_level() > 0 && page.repetition_encoding != parquet::Encoding::RLE)) {
    return absl::UnimplementedError(
        "a page's levels are not in RLE; rewrite a file that uses the deprecated BIT_PACKED");
  }

  rest_.remove_prefix(thrift.position() - rest_.data());
  if (stored_bytes > rest_.size() ||
      page.repetition_bytes + page.definition_bytes >
          std::min<std::int64_t>(stored_bytes, page.uncompressed_bytes)) {
    return DataError("a page is corrupt: its sizes do not fit its column");
  }
  page.stored = {reinterpret_cast<const std::uint8_t*>(rest_.data()), stored_bytes};
  rest_.remove_prefix(stored_bytes);
  return page;
}

StatusOr<PageBytes> PageReader::Load(const Page& page) {
  if (page.checksum &&
      *page.checksum != arrow::internal::crc32(0, page.stored.data(), page.stored.size()))
    return DataError("a page is corrupt: it fails its CRC check");
  const std::int64_t level_bytes = page.repetition_bytes + page.definition_bytes;
  const PageBytes stored = page.stored.subspan(level_bytes);
  const std::int64_t expected = page.uncompressed_bytes - level_bytes;
  if (!codec_.compresses() || !(page.compressed || always_compressed_)) return stored;
  if (expected == 0) return PageBytes();

  decompressed_.clear();
  decompressed_.resize(expected);
  TANDEM_RETURN_IF_ERROR(codec_.Decompress(stored, decompressed_));
  return PageBytes(decompressed_);
}

}  // namespace tandem::acero_lite
