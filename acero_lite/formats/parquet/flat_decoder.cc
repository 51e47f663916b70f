#include "tandem/acero_lite/formats/parquet/flat_decoder.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "tandem/acero_lite/data/gather.h"
#include "tandem/acero_lite/data/simd.h"

namespace tandem::acero_lite {
namespace {

using parquet::Encoding;

constexpr std::int64_t kSkipStepRows = 8192;

bool HasCodes(std::int64_t encoding) {
  return encoding == Encoding::RLE_DICTIONARY || encoding == Encoding::PLAIN_DICTIONARY;
}

}  // namespace

bool FlatDecoder::Supports(const parquet::ColumnDescriptor& column, const ColumnChunk& chunk,
                           const arrow::DataType& type) {
  constexpr std::uint64_t kKnown = 1 << Encoding::PLAIN | 1 << Encoding::PLAIN_DICTIONARY |
                                   1 << Encoding::RLE_DICTIONARY | 1 << Encoding::RLE |
                                   1 << Encoding::BIT_PACKED;
  return column.max_repetition_level() == 0 && PlainDecoder::Supports(column, type) &&
         chunk.encodings != 0 && (chunk.encodings & ~kKnown) == 0;
}

FlatDecoder::FlatDecoder(const parquet::ColumnDescriptor& column, TypePtr type, PageReader pages,
                         std::int64_t chunk_rows, Pool* pool)
    : max_level_(column.max_definition_level()),
      type_(std::move(type)),
      chunk_rows_(chunk_rows),
      pool_(pool),
      pages_(std::move(pages)),
      plain_(column, type_, pool) {}

StatusOr<std::int64_t> FlatDecoder::LongestCodedBytes() {
  if (IsBytes(*type_)) TANDEM_RETURN_IF_ERROR(NextPage(0));
  return dictionary_ == nullptr ? 0 : dictionary_->longest_value_bytes();
}

Status FlatDecoder::NextPage(std::int64_t wanted) {
  TANDEM_ASSIGN_OR_RETURN(const Page page, pages_.Next());
  if (page.type == parquet::PageType::DICTIONARY_PAGE) return StartDictionary(page);
  if (!page.has_rows()) return absl::OkStatus();
  if (page.values > chunk_rows_ - row_)
    return DataError("a column is corrupt: it has more rows than its row group");
  if (row_ + page.values > wanted) return StartDataPage(page);
  row_ += page.values;
  return absl::OkStatus();
}

Status FlatDecoder::StartDictionary(const Page& page) {
  if (dictionary_ != nullptr) return DataError("a column is corrupt: it has two dictionaries");
  if (page.values == 0) return absl::OkStatus();
  TANDEM_ASSIGN_OR_RETURN(const PageBytes bytes, pages_.Load(page));
  plain_.Reset(bytes);
  TANDEM_ASSIGN_OR_RETURN(ArrayPtr values, plain_.Read(page.values, nullptr, nullptr));
  dictionary_ = std::make_shared<Dictionary>(std::move(values), chunk_rows_);
  return absl::OkStatus();
}

// Returns the bytes that follow the levels.
StatusOr<PageBytes> FlatDecoder::StartLevels(const Page& page) {
  TANDEM_ASSIGN_OR_RETURN(PageBytes bytes, pages_.Load(page));
  if (max_level_ == 0) return bytes;
  const int width = std::bit_width(max_level_);
  if (page.type == parquet::PageType::DATA_PAGE_V2) {
    levels_ = RleDecoder(page.stored.subspan(page.repetition_bytes, page.definition_bytes), width);
  } else {
    std::uint32_t length = 0;
    if (bytes.size() < sizeof(length)) return TruncatedPageError();
    std::memcpy(&length, bytes.data(), sizeof(length));
    bytes = bytes.subspan(sizeof(length));
    if (length > bytes.size()) return TruncatedPageError();
    levels_ = RleDecoder(bytes.first(length), width);
    bytes = bytes.subspan(length);
  }
  page_may_have_nulls_ = !levels_.Repeats(max_level_, page.values);
  return bytes;
}

Status FlatDecoder::StartDataPage(const Page& page) {
  TANDEM_ASSIGN_OR_RETURN(const PageBytes bytes, StartLevels(page));
  page_rows_left_ = page.values;
  page_has_codes_ = HasCodes(page.encoding);
  if (page_has_codes_) {
    if (!bytes.empty() && bytes[0] > 32)
      return DataError("a page is corrupt: its codes are wider than 32 bits");
    codes_ = bytes.empty() ? RleDecoder() : RleDecoder(bytes.subspan(1), bytes[0]);
  } else if (page.encoding == Encoding::PLAIN) {
    plain_.Reset(bytes);
  } else {
    return DataError("a page is corrupt: its encoding is not among those that the footer lists");
  }
  return absl::OkStatus();
}

StatusOr<Column> FlatDecoder::Read(std::int64_t first, std::int64_t count, Selection selection) {
  std::vector<Batch> parts;
  while (row_ < first + count) {
    if (row_ + page_rows_left_ <= first) row_ += std::exchange(page_rows_left_, 0);
    if (page_rows_left_ == 0) {
      TANDEM_RETURN_IF_ERROR(NextPage(first));
      continue;
    }
    PodVector<std::int32_t> local(pool_);
    if (row_ < first) {
      TANDEM_RETURN_IF_ERROR(ReadRows(std::min(first - row_, kSkipStepRows), &local));
      continue;
    }
    const std::int64_t done = row_ - first;
    const std::int64_t step = std::min(count - done, page_rows_left_);
    if (step == count) return ReadRows(count, selection);
    if (selection != nullptr) {
      const std::span<const std::int32_t> within(std::ranges::lower_bound(*selection, done),
                                                 std::ranges::lower_bound(*selection, done + step));
      local.Append(within);
      for (std::int32_t& row : local) row -= static_cast<std::int32_t>(done);
    }
    TANDEM_ASSIGN_OR_RETURN(const Column part,
                            ReadRows(step, selection == nullptr ? nullptr : &local));
    if (part.rows() > 0) parts.push_back({{part}, part.rows()});
  }
  TANDEM_ASSIGN_OR_RETURN(const Batch joined, Concatenate(parts, pool_));
  return joined.columns[0];
}

StatusOr<Column> FlatDecoder::ReadRows(std::int64_t count, Selection selection) {
  row_ += count;
  page_rows_left_ -= count;
  if (!page_may_have_nulls_) return ReadValues(count, selection, nullptr);

  PodVector<std::uint64_t> present(pool_, count / 64 + 1, 0);
  if (!TryReadLevels(present.data(), count)) return TruncatedPageError();
  return ReadWithNulls(std::move(present), count, selection);
}

bool FlatDecoder::TryReadLevels(std::uint64_t* present, std::int64_t count) {
  if (max_level_ == 1) return levels_.ReadBits(present, count);
  PodVector<std::uint32_t> levels(pool_, count);
  if (!levels_.Read(levels.data(), count)) return false;
  for (std::int64_t row = 0; row < count; ++row)
    present[row / 64] |= static_cast<std::uint64_t>(levels[row] == max_level_) << (row % 64);
  return true;
}

// Nulls are not stored, so a row's value is the one after as many as are present before it.
StatusOr<Column> FlatDecoder::ReadWithNulls(PodVector<std::uint64_t> present, std::int64_t count,
                                            Selection selection) {
  const std::int64_t values = simd::CountBits(present.data(), present.size());
  const std::int64_t rows = selection == nullptr ? count : selection->size();
  if (values == count) return ReadValues(count, selection, nullptr);
  if (values == 0) return Column::Nulls(type_, rows, pool_);
  if (selection == nullptr) {
    TANDEM_ASSIGN_OR_RETURN(const Column dense, ReadValues(values, nullptr, nullptr));
    return Spread(dense, std::move(present), count, pool_);
  }

  PodVector<std::int32_t> picks(pool_, rows);
  std::int64_t word = 0;
  std::int32_t before_word = 0;
  BufferPtr validity = MakeBitmap(rows, pool_, [&](std::int64_t i) {
    const std::int32_t row = (*selection)[i];
    for (; word < row / 64; ++word) before_word += std::popcount(present[word]);
    const std::uint64_t up_to_row = present[word] << (63 - row % 64);
    picks[i] = std::max(before_word + std::popcount(up_to_row) - 1, 0);
    return up_to_row >> 63;
  });
  return ReadValues(values, &picks, std::move(validity));
}

StatusOr<Column> FlatDecoder::ReadValues(std::int64_t count, Selection picks, BufferPtr validity) {
  if (!page_has_codes_) return plain_.Read(count, picks, std::move(validity));
  if (dictionary_ == nullptr)
    return DataError("a column is corrupt: it has codes but no dictionary");
  if (picks != nullptr && picks->empty()) {
    if (!codes_.Skip(count)) return TruncatedPageError();
    return Column::Repeat(dictionary_, 0, pool_);
  }
  PodVector<std::uint32_t> codes(pool_, count);
  if (!codes_.Read(codes.data(), count)) return TruncatedPageError();
  if (picks != nullptr) {
    PodVector<std::uint32_t> picked(pool_, picks->size());
    simd::Pick(codes.data(), picks->data(), picks->size(), picked.data());
    codes = std::move(picked);
  }
  if (simd::Max(codes.data(), codes.size()) >= dictionary_->size())
    return DataError("a page is corrupt: a code is not in its dictionary");
  return Column(MakeFlat(arrow::int32(), std::move(codes), std::move(validity)), dictionary_);
}

}  // namespace tandem::acero_lite
