#include "tandem/acero_lite/data/simd.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

// Highway compiles this file once per instruction set. These few cover today's processors.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "acero_lite/data/simd.cc"
#include "hwy/foreach_target.h"  // Must come before highway.h.
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace tandem::acero_lite::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void UnpackBits(const std::uint8_t* packed, int width, std::int64_t groups, std::uint32_t* values) {
  const auto mask = static_cast<std::uint32_t>((std::uint64_t{1} << width) - 1);
  constexpr int kWidestInFourBytes = 25;  // Wider values can straddle five.
  if (width > kWidestInFourBytes) {
    for (std::int64_t i = 0; i < 8 * groups; ++i) {
      std::uint64_t window = 0;
      std::memcpy(&window, packed + i * width / 8, sizeof(window));
      values[i] = static_cast<std::uint32_t>(window >> (i * width % 8)) & mask;
    }
    return;
  }
  // Each half of a group is one load. A shuffle gives every lane the four bytes that hold its
  // value.
  const hn::Full128<std::uint8_t> bytes;
  const hn::Full128<std::uint32_t> lanes;
  const int second_half = 4 * width / 8;
  std::array<std::uint32_t, 8> sources{};
  std::array<std::uint32_t, 8> shifts{};
  for (int i = 0; i < 8; ++i) {
    const int first_byte = i * width / 8 - (i < 4 ? 0 : second_half);
    sources[i] = 0x03020100 + 0x01010101 * first_byte;
    shifts[i] = i * width % 8;
  }
  const auto low_sources = hn::LoadU(lanes, sources.data());
  const auto high_sources = hn::LoadU(lanes, sources.data() + 4);
  const auto low_shifts = hn::LoadU(lanes, shifts.data());
  const auto high_shifts = hn::LoadU(lanes, shifts.data() + 4);
  const auto masks = hn::Set(lanes, mask);
  for (; groups > 0; --groups, packed += width, values += 8) {
    const auto low = hn::TableLookupBytes(hn::LoadU(bytes, packed), low_sources);
    const auto high = hn::TableLookupBytes(hn::LoadU(bytes, packed + second_half), high_sources);
    hn::StoreU(hn::And(hn::Shr(low, low_shifts), masks), lanes, values);
    hn::StoreU(hn::And(hn::Shr(high, high_shifts), masks), lanes, values + 4);
  }
}

std::uint32_t Max(const std::uint32_t* values, std::int64_t count) {
  const hn::ScalableTag<std::uint32_t> lanes;
  const auto step = static_cast<std::int64_t>(hn::Lanes(lanes));
  auto largest = hn::Zero(lanes);
  std::int64_t i = 0;
  for (; i + step <= count; i += step) largest = hn::Max(largest, hn::LoadU(lanes, values + i));
  return hn::ReduceMax(lanes, hn::Max(largest, hn::LoadN(lanes, values + i, count - i)));
}

std::int64_t SelectByVerdict(const std::int32_t* codes, std::int64_t count,
                             const std::int32_t* verdicts, std::int32_t* rows) {
  const hn::CappedTag<std::int32_t, 16> lanes;
  const auto step = static_cast<std::int32_t>(hn::Lanes(lanes));
  std::int64_t selected = 0;
  std::int32_t row = 0;
  for (auto here = hn::Iota(lanes, 0); row + step <= count; row += step) {
    const auto verdict = hn::GatherIndex(lanes, verdicts, hn::LoadU(lanes, codes + row));
    selected += hn::CompressStore(here, hn::MaskFromVec(verdict), lanes, rows + selected);
    here = hn::Add(here, hn::Set(lanes, step));
  }
  for (; row < count; ++row) {
    rows[selected] = row;
    selected -= verdicts[codes[row]];
  }
  return selected;
}

void Pick(const std::uint32_t* values, const std::int32_t* picks, std::int64_t count,
          std::uint32_t* out) {
  const hn::ScalableTag<std::uint32_t> lanes;
  const hn::RebindToSigned<decltype(lanes)> places;
  const auto step = static_cast<std::int64_t>(hn::Lanes(lanes));
  std::int64_t i = 0;
  // While the picks are dense, two loads cover a vector of them, and a shuffle does the rest.
  for (; i + step <= count && picks[i] + 2 * step <= picks[count - 1]; i += step) {
    const std::int32_t first = picks[i];
    if (picks[i + step - 1] - first >= 2 * step) break;
    const auto within = hn::Sub(hn::LoadU(places, picks + i), hn::Set(places, first));
    hn::StoreU(hn::TwoTablesLookupLanes(lanes, hn::LoadU(lanes, values + first),
                                        hn::LoadU(lanes, values + first + step),
                                        hn::IndicesFromVec(lanes, within)),
               lanes, out + i);
  }
#pragma GCC unroll 4
  for (; i < count; ++i) out[i] = values[picks[i]];
}

// A mask of the lanes whose bit of `bits` is set.
template <class Lanes>
auto MaskOfBits(Lanes lanes, std::uint64_t bits) {
  const auto own_bit = hn::Shl(hn::Set(lanes, 1), hn::Iota(lanes, 0));
  return hn::TestBit(hn::Set(lanes, static_cast<std::int32_t>(bits & 0xFF)), own_bit);
}

void ReplaceNulls(const std::int32_t* codes, const std::uint8_t* valid, std::int64_t count,
                  std::int32_t null_code, std::int32_t* out) {
  const hn::CappedTag<std::int32_t, 8> lanes;
  const auto step = static_cast<std::int64_t>(hn::Lanes(lanes));
  std::int64_t row = 0;
  for (; row + step <= count; row += step) {
    const auto present = MaskOfBits(lanes, valid[row / 8] >> (row % 8));
    hn::StoreU(hn::IfThenElse(present, hn::LoadU(lanes, codes + row), hn::Set(lanes, null_code)),
               lanes, out + row);
  }
  for (; row < count; ++row)
    out[row] = (valid[row / 8] >> (row % 8) & 1) != 0 ? codes[row] : null_code;
}

void FindBytes(const char* text, std::int64_t blocks, char wanted, std::uint64_t* bits) {
  const hn::CappedTag<std::uint8_t, 64> lanes;
  const auto needle = hn::Set(lanes, static_cast<std::uint8_t>(wanted));
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text);
  for (std::int64_t block = 0; block < blocks; ++block, bytes += 64) {
    std::uint64_t word = 0;
    for (std::size_t i = 0; i < 64; i += hn::Lanes(lanes)) {
      word |= hn::BitsFromMask(lanes, hn::Eq(hn::LoadU(lanes, bytes + i), needle)) << i;
    }
    bits[block] = word;
  }
}

bool HasControlOr(std::string_view wanted, std::string_view text) {
  const hn::CappedTag<std::uint8_t, 64> lanes;
  const auto* const bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  for (std::size_t start = 0; start < text.size(); start += hn::Lanes(lanes)) {
    const auto block = hn::LoadNOr(hn::Set(lanes, 0xFF), lanes, bytes + start, text.size() - start);
    auto found = hn::Lt(block, hn::Set(lanes, ' '));
    for (const char byte : wanted)
      found = hn::Or(found, hn::Eq(block, hn::Set(lanes, static_cast<std::uint8_t>(byte))));
    if (!hn::AllFalse(lanes, found)) return true;
  }
  return false;
}

std::size_t FindText(std::string_view text, std::string_view piece) {
  const hn::CappedTag<std::uint8_t, 64> lanes;
  const auto* const bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  const std::size_t last = piece.size() - 1;
  const auto first_byte = hn::Set(lanes, static_cast<std::uint8_t>(piece.front()));
  const auto last_byte = hn::Set(lanes, static_cast<std::uint8_t>(piece.back()));
  for (std::size_t start = 0; start + last < text.size(); start += hn::Lanes(lanes)) {
    const std::size_t places = std::min(text.size() - last - start, hn::Lanes(lanes));
    const auto ends_match =
        hn::And(hn::Eq(hn::LoadN(lanes, bytes + start, places), first_byte),
                hn::Eq(hn::LoadN(lanes, bytes + start + last, places), last_byte));
    std::uint64_t candidates =
        hn::BitsFromMask(lanes, hn::And(ends_match, hn::FirstN(lanes, places)));
    for (; candidates != 0; candidates &= candidates - 1) {
      const std::size_t place = start + std::countr_zero(candidates);
      if (std::memcmp(bytes + place, piece.data(), last) == 0) return place;
    }
  }
  return std::string_view::npos;
}

std::int64_t ListBits(const std::uint64_t* bits, std::int64_t words, std::int32_t* positions) {
  std::int32_t* out = positions;
  for (std::int32_t index = 0; index < words; ++index) {
    std::uint64_t word = bits[index];
    std::int32_t* const end = out + std::popcount(word);
    if (constexpr int kManyBits = 24; end - out > kManyBits) {
      const hn::CappedTag<std::int32_t, 8> lanes;
      const auto step = static_cast<std::int32_t>(hn::Lanes(lanes));
      for (std::int32_t bit = 0; bit < 64; bit += step)
        out += hn::CompressStore(hn::Iota(lanes, 64 * index + bit), MaskOfBits(lanes, word >> bit),
                                 lanes, out);
    }
    // Writing a fixed number at a time, whether or not they are set, avoids a branch per bit.
    for (; out < end; out += 6) {
#pragma GCC unroll 6
      for (int i = 0; i < 6; ++i, word &= word - 1) out[i] = 64 * index + std::countr_zero(word);
    }
    out = end;
  }
  return out - positions;
}

std::int64_t CountBits(const std::uint64_t* bits, std::int64_t words) {
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < words; ++i) count += std::popcount(bits[i]);
  return count;
}

void RankKeys(const RankedSet& ranked, const std::uint64_t* keys, std::int64_t count,
              std::uint32_t* ranks) {
  const RankedSet set = ranked;
  for (std::int64_t i = 0; i < count; ++i) {
    const bool in_range = keys[i] - set.base < set.size;
    const std::uint64_t value = in_range ? keys[i] - set.base : 0;
    const std::uint64_t up_to_here = set.bits[value / 64] << (63 - value % 64);
    const auto is_member = static_cast<std::uint32_t>(up_to_here >> 63) & (in_range ? 1 : 0);
    ranks[i] = (set.ranks[value / 64] + std::popcount(up_to_here)) & -is_member;
  }
}

}  // namespace tandem::acero_lite::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tandem::acero_lite::simd {

HWY_EXPORT(UnpackBits);
HWY_EXPORT(Max);
HWY_EXPORT(SelectByVerdict);
HWY_EXPORT(Pick);
HWY_EXPORT(ReplaceNulls);
HWY_EXPORT(FindBytes);
HWY_EXPORT(HasControlOr);
HWY_EXPORT(FindText);
HWY_EXPORT(ListBits);
HWY_EXPORT(CountBits);
HWY_EXPORT(RankKeys);

void UnpackBits(const std::uint8_t* packed, int width, std::int64_t groups, std::uint32_t* values) {
  HWY_DYNAMIC_DISPATCH(UnpackBits)(packed, width, groups, values);
}

std::uint32_t Max(const std::uint32_t* values, std::int64_t count) {
  return HWY_DYNAMIC_DISPATCH(Max)(values, count);
}

std::int64_t SelectByVerdict(const std::int32_t* codes, std::int64_t count,
                             const std::int32_t* verdicts, std::int32_t* rows) {
  return HWY_DYNAMIC_DISPATCH(SelectByVerdict)(codes, count, verdicts, rows);
}

void Pick(const std::uint32_t* values, const std::int32_t* picks, std::int64_t count,
          std::uint32_t* out) {
  HWY_DYNAMIC_DISPATCH(Pick)(values, picks, count, out);
}

void ReplaceNulls(const std::int32_t* codes, const std::uint8_t* valid, std::int64_t count,
                  std::int32_t null_code, std::int32_t* out) {
  HWY_DYNAMIC_DISPATCH(ReplaceNulls)(codes, valid, count, null_code, out);
}

void FindBytes(const char* text, std::int64_t blocks, char wanted, std::uint64_t* bits) {
  HWY_DYNAMIC_DISPATCH(FindBytes)(text, blocks, wanted, bits);
}

bool HasControlOr(std::string_view wanted, std::string_view text) {
  return HWY_DYNAMIC_DISPATCH(HasControlOr)(wanted, text);
}

std::size_t FindText(std::string_view text, std::string_view piece) {
  return HWY_DYNAMIC_DISPATCH(FindText)(text, piece);
}

std::int64_t ListBits(const std::uint64_t* bits, std::int64_t words, std::int32_t* positions) {
  return HWY_DYNAMIC_DISPATCH(ListBits)(bits, words, positions);
}

std::int64_t CountBits(const std::uint64_t* bits, std::int64_t words) {
  return HWY_DYNAMIC_DISPATCH(CountBits)(bits, words);
}

void RankKeys(const RankedSet& set, const std::uint64_t* keys, std::int64_t count,
              std::uint32_t* ranks) {
  HWY_DYNAMIC_DISPATCH(RankKeys)(set, keys, count, ranks);
}

}  // namespace tandem::acero_lite::simd
#endif
