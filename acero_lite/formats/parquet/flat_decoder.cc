#include "tandem/acero_lite/formats/parquet/flat_decoder.h"

#include <algorithm>

#include "tandem/acero_lite/data/gather.h"
#include "tandem/acero_lite/data/simd.h"

namespace tandem::acero_lite {
namespace {

using parquet::Encoding;

constexpr std::int64_t kSkipStepRows = 8192;

bool HasCodes(Encoding::type encoding) {
  return encoding == Encoding::RLE_DICTIONARY || encoding == Encoding::PLAIN_DICTIONARY;
}

std::span<const std::uint8_t> BytesOf(const parquet::Page& page) {
  return {page.data(), static_cast<std::size_t>(page.size())};
}

}  // namespace

bool FlatDecoder::Supports(const parquet::ColumnDescriptor& column,
                           const parquet::ColumnChunkMetaData& chunk, const arrow::DataType& type) {
  const auto is_known = [](Encoding::type encoding) {
    return HasCodes(encoding) || encoding == Encoding::PLAIN || encoding == Encoding::RLE ||
           encoding == Encoding::BIT_PACKED;
  };
  return column.max_repetition_level() == 0 && column.max_definition_level() <= 1 &&
         PlainDecoder::Supports(column, type) && !chunk.encodings().empty() &&
         std::ranges::all_of(chunk.encodings(), is_known);
}

FlatDecoder::FlatDecoder(const parquet::ColumnDescriptor& column, TypePtr type,
                         std::unique_ptr<parquet::PageReader> pages, std::int64_t chunk_rows,
                         Pool* pool)
    : optional_(column.max_definition_level() == 1),
      type_(std::move(type)),
      chunk_rows_(chunk_rows),
      pool_(pool),
      pages_(std::move(pages)),
      plain_(column, type_, pool) {
  pages_->set_data_page_filter([this](const parquet::DataPageStats& page) {
    if (page.num_values < 0 || row_ + page.num_values > wanted_) return false;
    row_ += page.num_values;
    return true;
  });
}

StatusOr<std::int64_t> FlatDecoder::LongestCodedBytes() {
  if (IsBytes(*type_)) TANDEM_RETURN_IF_ERROR(NextPage());
  return dictionary_ == nullptr ? 0 : dictionary_->longest_value_bytes();
}

Status FlatDecoder::NextPage() {
  page_ = pages_->NextPage();
  if (page_ == nullptr)
    return DataError("a column is corrupt: it has fewer rows than its row group");
  switch (page_->type()) {
    case parquet::PageType::DICTIONARY_PAGE:
      return StartDictionary(static_cast<const parquet::DictionaryPage&>(*page_));
    case parquet::PageType::DATA_PAGE:
    case parquet::PageType::DATA_PAGE_V2:
      return StartDataPage(static_cast<const parquet::DataPage&>(*page_));
    default:
      return absl::OkStatus();
  }
}

Status FlatDecoder::StartDictionary(const parquet::DictionaryPage& page) {
  if (dictionary_ != nullptr) return DataError("a column is corrupt: it has two dictionaries");
  if (page.num_values() <= 0) return absl::OkStatus();
  plain_.Reset(BytesOf(page));
  TANDEM_ASSIGN_OR_RETURN(ArrayPtr values, plain_.Read(page.num_values(), nullptr, nullptr));
  dictionary_ = std::make_shared<Dictionary>(std::move(values), chunk_rows_);
  return absl::OkStatus();
}

// Returns the bytes that follow the levels.
StatusOr<std::span<const std::uint8_t>> FlatDecoder::StartLevels(const parquet::DataPage& page) {
  std::span<const std::uint8_t> bytes = BytesOf(page);
  std::span<const std::uint8_t> runs;
  if (page.type() == parquet::PageType::DATA_PAGE_V2) {
    const auto& header = static_cast<const parquet::DataPageV2&>(page);
    const std::int64_t start = header.repetition_levels_byte_length();
    const std::int32_t length = header.definition_levels_byte_length();
    if (start < 0 || length < 0 || start + length > std::ssize(bytes)) return TruncatedPageError();
    runs = bytes.subspan(start, length);
    bytes = bytes.subspan(start + length);
    if (optional_) levels_.SetDataV2(length, 1, page.num_values(), runs.data());
  } else if (optional_) {
    const Encoding::type encoding =
        static_cast<const parquet::DataPageV1&>(page).definition_level_encoding();
    const int length = levels_.SetData(encoding, 1, page.num_values(), bytes.data(), page.size());
    if (length > page.size()) return TruncatedPageError();
    if (encoding == Encoding::RLE) runs = bytes.subspan(4, length - 4);
    bytes = bytes.subspan(length);
  }
  page_may_have_nulls_ = optional_ && !RleDecoder(runs, 1).Repeats(1, page.num_values());
  return bytes;
}

Status FlatDecoder::StartDataPage(const parquet::DataPage& page) {
  if (page.num_values() < 0 || page.num_values() > chunk_rows_ - row_) {
    return DataError("a column is corrupt: it has more rows than its row group");
  }
  TANDEM_ASSIGN_OR_RETURN(const std::span<const std::uint8_t> bytes, StartLevels(page));
  page_rows_left_ = page.num_values();
  page_has_codes_ = HasCodes(page.encoding());
  if (page_has_codes_) {
    if (!bytes.empty() && bytes[0] > 32)
      return DataError("a page is corrupt: its codes are wider than 32 bits");
    codes_ = bytes.empty() ? RleDecoder() : RleDecoder(bytes.subspan(1), bytes[0]);
  } else if (page.encoding() == Encoding::PLAIN) {
    plain_.Reset(bytes);
  } else {
    return DataError("a page is corrupt: its encoding is not among those that the footer lists");
  }
  return absl::OkStatus();
}

StatusOr<Column> FlatDecoder::Read(std::int64_t first, std::int64_t count, Selection selection) {
  wanted_ = first;
  std::vector<Batch> parts;
  const std::int32_t* next_selected = selection == nullptr ? nullptr : selection->begin();
  while (row_ < first + count) {
    if (row_ + page_rows_left_ <= first) row_ += std::exchange(page_rows_left_, 0);
    if (page_rows_left_ == 0) {
      TANDEM_RETURN_IF_ERROR(NextPage());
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
    for (;
         selection != nullptr && next_selected != selection->end() && *next_selected < done + step;
         ++next_selected) {
      local.push_back(static_cast<std::int32_t>(*next_selected - done));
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

  PodVector<std::int16_t> level_list(pool_, count);
  const std::int16_t* const levels = level_list.data();
  if (levels_.Decode(static_cast<int>(count), level_list.data()) != count)
    return TruncatedPageError();
  const std::int64_t present = std::count(levels, levels + count, 1);
  if (present == count) return ReadValues(count, selection, nullptr);
  const std::int64_t rows = selection == nullptr ? count : selection->size();
  if (present == 0) return Column::Nulls(type_, rows, pool_);

  // Nulls are not stored, so each row picks the latest value up to itself.
  PodVector<std::int32_t> picks(pool_, count);
  for (std::int32_t row = 0, latest = -1; row < count; ++row)
    picks[row] = std::max(latest += levels[row], 0);
  if (selection == nullptr) {
    return ReadValues(present, &picks,
                      MakeBitmap(rows, pool_, [&](std::int64_t row) { return levels[row]; }));
  }
  for (std::int64_t i = 0; i < rows; ++i) picks[i] = picks[(*selection)[i]];
  picks.resize(rows);
  return ReadValues(present, &picks, MakeBitmap(rows, pool_, [&](std::int64_t i) {
                      return levels[(*selection)[i]];
                    }));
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
    std::ranges::transform(*picks, picked.begin(),
                           [all = codes.data()](std::int32_t pick) { return all[pick]; });
    codes = std::move(picked);
  }
  if (simd::Max(codes.data(), codes.size()) >= dictionary_->size())
    return DataError("a page is corrupt: a code is not in its dictionary");
  return Column(MakeFlat(arrow::int32(), std::move(codes), std::move(validity)), dictionary_);
}

}  // namespace tandem::acero_lite
