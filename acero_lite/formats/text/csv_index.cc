#include "tandem/acero_lite/formats/text/csv_index.h"

#include <bit>

#include "tandem/acero_lite/data/simd.h"

namespace tandem::acero_lite {
namespace {

using Bits = PodVector<std::uint64_t>;

Bits Find(std::string_view text, char byte, Pool* pool) {
  const std::int64_t size = std::ssize(text);
  Bits bits(pool, (size + 63) / 64);
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given in words.
  simd::FindBytes(text.data(), bits.size(), byte, bits.data());
  if (size % 64 != 0) bits[size / 64] &= (std::uint64_t{1} << (size % 64)) - 1;
  return bits;
}

// Sets each bit that has an odd number of quotes at or before it. Returns whether all those that
// thereby open a field follow a separator, or a quote that they double.
bool TryMarkQuoted(const Bits& quotes, const Bits& separators, Bits& quoted) {
  std::uint64_t carry = 0;
  std::uint64_t after_boundary = 1;
  std::uint64_t misplaced = 0;
  for (std::int64_t i = 0; i < quotes.size(); ++i) {
    std::uint64_t parity = quotes[i];
#pragma GCC unroll 6
    for (int shift = 1; shift < 64; shift *= 2) parity ^= parity << shift;
    parity ^= carry;
    carry = -(parity >> 63);
    quoted[i] = parity;
    const std::uint64_t boundaries = separators[i] | quotes[i];
    misplaced |= quotes[i] & parity & ~(boundaries << 1 | after_boundary);
    after_boundary = boundaries >> 63;
  }
  return misplaced == 0;
}

// Goes through the quotes in turn, and clears those that are ordinary characters.
void ClearStrayQuotes(std::string_view text, char delimiter, Bits& quotes) {
  bool inside = false;
  std::int64_t closed_at = -2;
  for (std::int64_t i = 0; i < quotes.size(); ++i) {
    for (std::uint64_t word = quotes[i]; word != 0; word &= word - 1) {
      const std::int64_t position = 64 * i + std::countr_zero(word);
      std::int64_t before = position - 1;
      while (!inside && before >= 0 && text[before] == ' ' && delimiter != ' ') --before;
      if (inside) {
        closed_at = position;
      } else if (closed_at != position - 1 && before >= 0 && text[before] != delimiter &&
                 text[before] != '\n' && text[before] != '\r') {
        quotes[i] &= ~(word & -word);
        continue;
      }
      inside = !inside;
    }
  }
}

}  // namespace

CsvMarks::CsvMarks(std::string_view text, char delimiter, Pool* pool)
    : separators_(Find(text, delimiter, pool)), breaks_(Find(text, '\n', pool)) {
  const std::int64_t words = breaks_.size();
  Bits others = Find(text.substr(0, text.size() - (text.ends_with('\r') ? 1 : 0)), '\r', pool);
  others.resize(words, 0);
  for (std::int64_t i = 0; i < words; ++i) separators_[i] |= breaks_[i] |= others[i];

  Bits quotes = Find(text, '"', pool);
  Bits& quoted = others;
  if (!TryMarkQuoted(quotes, separators_, quoted)) {
    ClearStrayQuotes(text, delimiter, quotes);
    TryMarkQuoted(quotes, separators_, quoted);
  }
  for (std::int64_t i = 0; i < words; ++i) {
    separators_[i] &= ~quoted[i];
    breaks_[i] &= ~quoted[i];
  }
  for (std::int64_t i = words - 1; i >= 0 && end_ == 0; --i) {
    if (breaks_[i] != 0) end_ = 64 * i + std::bit_width(breaks_[i]);
  }
}

CsvRecords::CsvRecords(std::string_view text, const CsvMarks& marks, char delimiter, Pool* pool)
    : text_(text.data()), ends_(pool), records_(pool) {
  const std::int64_t words = marks.breaks_.size();
  ends_.resize(1 + simd::CountBits(marks.separators_.data(), words));
  ends_[0] = -1;
  simd::ListBits(marks.separators_.data(), words, ends_.data() + 1);
  PodVector<std::int32_t> breaks(pool, 1 + simd::CountBits(marks.breaks_.data(), words));
  breaks.resize(simd::ListBits(marks.breaks_.data(), words, breaks.data()));

  records_.reserve(breaks.size());
  const auto is_filler = [delimiter](char byte) {
    return byte == delimiter || byte == ' ' || byte == '\t';
  };
  std::int32_t before = 0;
  std::int32_t usual_width = 1;
  for (const std::int32_t end : breaks) {
    std::int32_t width = usual_width;
    if (before + width >= ends_.size() || ends_[before + width] != end) {
      for (width = 1; ends_[before + width] != end;) ++width;
    }
    if (!std::all_of(text_ + (ends_[before] + 1), text_ + end, is_filler)) {
      records_.push_back({before, width});
      usual_width = width;
    }
    before += width;
  }
}

CsvField UnquoteSlowly(std::string_view raw, std::string& scratch) {
  const std::size_t open = raw.find_first_not_of(' ');
  const std::size_t close = raw.find_last_not_of(' ');
  // Text after the closing quote makes the whole field ordinary text, so that none of it is lost.
  if (open == close || raw[open] != '"' || raw[close] != '"') return {raw, false};
  const std::string_view inner = raw.substr(open + 1, close - open - 1);
  if (inner.find('"') == std::string_view::npos) return {inner, true};
  scratch.clear();
  for (std::size_t i = 0; i < inner.size(); ++i) {
    scratch += inner[i];
    if (inner[i] == '"' && i + 1 < inner.size() && inner[i + 1] == '"') ++i;
  }
  return {scratch, true};
}

}  // namespace tandem::acero_lite
