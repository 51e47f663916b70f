// The numbers of the fields are those in the format's parquet.thrift.
#include "tandem/acero_lite/formats/parquet/footer.h"

#include <algorithm>
#include <cstring>

#include "parquet/arrow/schema.h"

#include "tandem/acero_lite/formats/parquet/thrift_reader.h"

namespace tandem::acero_lite {
namespace {

constexpr std::string_view kParquetMagic = "PAR1";
constexpr std::int64_t kParquetTrailerBytes = 8;  // The footer's length, then the magic.

// A layout takes about this many times the size of its outline.
constexpr std::int64_t kLayoutExpansion = 16;

// In Thrift: the number zero, a list of no structs, and the start of a list of one.
constexpr std::string_view kZero("\0", 1);
constexpr std::string_view kNoStructs = "\x0C";
constexpr std::string_view kOneStruct = "\x1C";

void ReadColumnMetadata(ThriftReader& thrift, ColumnChunk& chunk) {
  std::int64_t dictionary_offset = 0;
  const auto read_encoding = [&] {
    chunk.encodings |= std::uint64_t{1} << std::min<std::uint64_t>(thrift.Integer(), 63);
  };
  thrift.Struct([&](std::int64_t field) {
    if (field == 2) thrift.List(read_encoding);
    if (field == 4) chunk.codec = thrift.Integer();
    if (field == 5) chunk.values = thrift.Integer();
    if (field == 6) chunk.uncompressed_bytes = thrift.Integer();
    if (field == 7) chunk.range.length = thrift.Integer();
    if (field == 9) chunk.range.offset = thrift.Integer();
    if (field == 11) dictionary_offset = thrift.Integer();
    if (field == 12) chunk.statistics = thrift.Skip();
  });
  // Some writers put zero for no dictionary, and others for no data page.
  if (dictionary_offset > 0 &&
      (dictionary_offset < chunk.range.offset || chunk.range.offset == 0)) {
    chunk.range.offset = dictionary_offset;
  }
}

ColumnChunk ReadChunk(ThriftReader& thrift) {
  ColumnChunk chunk;
  bool encrypted = false;
  thrift.Struct([&](std::int64_t field) {
    if (field == 3) ReadColumnMetadata(thrift, chunk);
    encrypted |= field == 8;
  });
  ThriftReader::Require(encrypted || chunk.range.offset != 0 || chunk.encodings != 0);
  if (encrypted) chunk.encodings = 0;
  return chunk;
}

RowGroup ReadRowGroup(ThriftReader& thrift, std::size_t likely_chunks) {
  RowGroup group;
  group.chunks.reserve(likely_chunks);
  const char* const start = thrift.position();
  thrift.Struct([&](std::int64_t field) {
    if (field == 1) thrift.List([&] { group.chunks.push_back(ReadChunk(thrift)); });
    if (field == 3) group.rows = thrift.Integer();
  });
  group.stored = std::string_view(start, thrift.position());
  ThriftReader::Require(group.rows >= 0 && group.chunks.size() >= likely_chunks);
  return group;
}

StatusOr<std::shared_ptr<const ParquetLayout>> DeriveLayout(std::string outline,
                                                            arrow::TimeUnit::type int96_unit) {
  auto layout = std::make_shared<ParquetLayout>(std::move(outline));
  layout->metadata = ParseWithLibrary(layout->outline);
  layout->reading.set_coerce_int96_timestamp_unit(int96_unit);
  const parquet::SchemaDescriptor& columns = *layout->metadata->schema();
  TANDEM_RETURN_IF_ERROR(parquet::arrow::FromParquetSchema(
      &columns, layout->reading, layout->metadata->key_value_metadata(), &layout->schema));
  layout->leaves.resize(layout->schema->num_fields());
  for (int leaf = 0; leaf < columns.num_columns(); ++leaf) {
    layout->leaves.at(columns.group_node()->FieldIndex(*columns.GetColumnRoot(leaf)))
        .push_back(leaf);
  }
  return layout;
}

}  // namespace

std::shared_ptr<parquet::FileMetaData> ParseWithLibrary(const std::string& footer) {
  auto length = static_cast<std::uint32_t>(footer.size());
  return parquet::FileMetaData::Make(footer.data(), &length);
}

Future<std::shared_ptr<const ParquetFooter>> ParquetFooter::Read(
    InputFilePtr file, std::shared_ptr<const ParquetLayout> likely,
    arrow::TimeUnit::type int96_unit) {
  const std::int64_t size = file->size();
  if (size == 0) co_return DataError("not a Parquet file: it is empty");
  TANDEM_CO_ASSIGN_OR_RETURN(BufferPtr tail, co_await file->Read(file->tail()));
  if (std::string_view(*tail).ends_with("PARE"))
    co_return absl::UnimplementedError("the Parquet file is encrypted");
  if (size < kParquetTrailerBytes + std::ssize(kParquetMagic) ||
      !std::string_view(*tail).ends_with(kParquetMagic)) {
    TANDEM_CO_ASSIGN_OR_RETURN(const BufferPtr head,
                               co_await file->Read({0, std::min(size, std::ssize(kParquetMagic))}));
    co_return DataError(std::string_view(*head) == kParquetMagic
                            ? "the Parquet file is truncated: its footer is missing"
                            : "not a Parquet file: it does not start with PAR1");
  }

  std::uint32_t length = 0;
  std::memcpy(&length, tail->data() + tail->size() - kParquetTrailerBytes, sizeof(length));
  const std::int64_t needed = length + kParquetTrailerBytes;
  if (needed > size)
    co_return DataError(
        "the Parquet file is truncated or corrupt: its footer is longer than the file");
  if (length > kMaxBytes)
    co_return absl::ResourceExhaustedError(
        "the Parquet footer is larger than the limit of 256 MiB");
  if (needed > tail->size()) {
    TANDEM_CO_ASSIGN_OR_RETURN(tail, co_await file->Read({size - needed, needed}));
  }
  auto footer = std::make_shared<ParquetFooter>(
      std::string_view(*tail).substr(tail->size() - needed, length));
  TANDEM_CO_RETURN_IF_ERROR(
      CatchParquetErrors([&] { return footer->Parse(std::move(likely), int96_unit); }));
  co_return footer;
}

Status ParquetFooter::Parse(std::shared_ptr<const ParquetLayout> likely,
                            arrow::TimeUnit::type int96_unit) {
  ThriftReader thrift(stored_);
  std::int64_t declared_rows = 0;
  const auto read_group = [&] {
    groups_.push_back(ReadRowGroup(thrift, groups_.empty() ? 0 : groups_[0].chunks.size()));
    ThriftReader::Require(!__builtin_add_overflow(rows_, groups_.back().rows, &rows_));
  };
  thrift.Struct([&](std::int64_t field) {
    const char* const start = thrift.position();
    if (field == 3) declared_rows = thrift.Integer();
    if (field == 4) thrift.List(read_group);
    if (field == 3) stored_rows_ = std::string_view(start, thrift.position());
    if (field == 4) stored_groups_ = std::string_view(start, thrift.position());
  });
  ThriftReader::Require(!stored_rows_.empty() && !stored_groups_.empty());
  if (rows_ < declared_rows)
    return DataError("the footer is corrupt: its row groups have fewer rows than the file");

  bytes_ = static_cast<std::int64_t>(sizeof(*this) + stored_.size());
  if (std::string outline = WithGroups(kNoStructs, kZero);
      likely != nullptr && likely->outline == outline) {
    layout_ = std::move(likely);
  } else {
    bytes_ += kLayoutExpansion * std::ssize(outline);
    TANDEM_ASSIGN_OR_RETURN(layout_, DeriveLayout(std::move(outline), int96_unit));
  }
  for (const RowGroup& group : groups_) {
    ThriftReader::Require(std::ssize(group.chunks) == layout_->metadata->schema()->num_columns());
    bytes_ +=
        static_cast<std::int64_t>(sizeof(group) + group.chunks.capacity() * sizeof(ColumnChunk));
  }
  return absl::OkStatus();
}

std::string ParquetFooter::WithGroups(std::string_view list, std::string_view row_count) const {
  std::pair first(stored_rows_, row_count);  // What is stored, and what takes its place.
  std::pair second(stored_groups_, list);
  if (second.first.begin() < first.first.begin()) std::swap(first, second);
  const std::string_view all = stored_;
  return absl::StrCat(std::string_view(all.begin(), first.first.begin()), first.second,
                      std::string_view(first.first.end(), second.first.begin()), second.second,
                      std::string_view(second.first.end(), all.end()));
}

std::shared_ptr<parquet::FileMetaData> ParquetFooter::MetadataOf(const RowGroup& group) const {
  return ParseWithLibrary(WithGroups(absl::StrCat(kOneStruct, group.stored), stored_rows_));
}

}  // namespace tandem::acero_lite
