// The inner loops that gain from wide registers. Each runs the best version that the processor
// supports, chosen at run time by Highway.
#pragma once

#include <cstdint>
#include <string_view>

namespace tandem::acero_lite::simd {

// How far past its input UnpackBits may read.
inline constexpr int kUnpackOverreadBytes = 32;

// Unpacks `groups` times eight values of `width` bits, from 1 to 32, least significant bit first.
void UnpackBits(const std::uint8_t* packed, int width, std::int64_t groups, std::uint32_t* values);

// Zero for no values.
std::uint32_t Max(const std::uint32_t* values, std::int64_t count);

// Lists the rows whose verdict, `verdicts[codes[row]]`, is -1 rather than 0, and returns how many.
// `rows` needs room for 16 more than `count`.
std::int64_t SelectByVerdict(const std::int32_t* codes, std::int64_t count,
                             const std::int32_t* verdicts, std::int32_t* rows);

// `out[i] = values[picks[i]]`, for picks that never descend.
void Pick(const std::uint32_t* values, const std::int32_t* picks, std::int64_t count,
          std::uint32_t* out);

// Copies `codes`, with `null_code` wherever the bitmap `valid` has a zero.
void ReplaceNulls(const std::int32_t* codes, const std::uint8_t* valid, std::int64_t count,
                  std::int32_t null_code, std::int32_t* out);

// For each 64 bytes of `text`, sets one word of `bits` to show which of them equal `wanted`.
// Reads whole blocks of 64.
void FindBytes(const char* text, std::int64_t blocks, char wanted, std::uint64_t* bits);

// Whether `text` has a byte below the space, or one of the ASCII characters in `wanted`.
bool HasControlOr(std::string_view wanted, std::string_view text);

// Like `text.find(piece)`, for a piece that is not empty. May compare it at every place.
std::size_t FindText(std::string_view text, std::string_view piece);

// Lists the positions of the set bits, and returns how many. `positions` needs room for 16 more.
std::int64_t ListBits(const std::uint64_t* bits, std::int64_t words, std::int32_t* positions);

std::int64_t CountBits(const std::uint64_t* bits, std::int64_t words);

// A set of small integers: word i holds members 64i to 64i + 63, and `ranks[i]` counts the members
// before those.
struct RankedSet {
  const std::uint64_t* bits;
  const std::uint32_t* ranks;
  std::uint64_t base;  // Subtracted from a key to give its integer.
  std::uint64_t size;  // Integers from here up are not members.
};

// For each key, one more than the number of members below it, or zero if it is not a member.
void RankKeys(const RankedSet& set, const std::uint64_t* keys, std::int64_t count,
              std::uint32_t* ranks);

}  // namespace tandem::acero_lite::simd
