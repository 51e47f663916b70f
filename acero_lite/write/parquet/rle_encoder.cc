#include "tandem/acero_lite/write/parquet/rle_encoder.h"

#include <algorithm>
#include <cstring>

namespace tandem::acero_lite {
namespace {

// Shorter repeats save less than the two headers that they cost.
constexpr std::int64_t kShortestRunBits = 64;

void AppendVarint(std::uint64_t value, PodVector<std::uint8_t>& out) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<std::uint8_t>(value | 0x80));
  out.push_back(static_cast<std::uint8_t>(value));
}

// Pads to a multiple of eight values, so only the last run may have fewer.
void AppendPackedRun(std::span<const std::uint32_t> values, int width,
                     PodVector<std::uint8_t>& out) {
  const std::int64_t groups = (std::ssize(values) + 7) / 8;
  if (groups == 0) return;
  AppendVarint(groups << 1 | 1, out);
  std::uint8_t* next = out.Extend(groups * width);
  std::uint64_t pending = 0;
  unsigned pending_bits = 0;
  const auto add = [&](std::uint64_t bits, unsigned count) {
    pending |= bits << pending_bits;
    pending_bits += count;
    std::memcpy(next, &pending, sizeof(pending));  // Within the slack, at worst.
    next += pending_bits / 8;
    pending >>= pending_bits & ~7U;
    pending_bits %= 8;
  };
  constexpr int kWidestInFours = 14;  // Four of them fit beside what is pending.
  std::size_t i = 0;
  for (; width <= kWidestInFours && i + 4 <= values.size(); i += 4) {
    const std::uint64_t later = values[i + 2] | values[i + 3] << width;
    add(values[i] | values[i + 1] << width | later << 2 * width, 4 * width);
  }
  for (; i < 8 * static_cast<std::size_t>(groups); ++i)
    add(i < values.size() ? values[i] : 0, width);
}

}  // namespace

void AppendRepeatedRun(std::uint32_t value, std::int64_t count, int width,
                       PodVector<std::uint8_t>& out) {
  AppendVarint(count << 1, out);
  std::memcpy(out.Extend((width + 7) / 8), &value, (width + 7) / 8);
}

void AppendRuns(std::span<const std::uint32_t> values, int width, PodVector<std::uint8_t>& out) {
  const std::size_t shortest = std::max<std::size_t>(kShortestRunBits / width, 8);
  std::size_t written = 0;
  for (std::size_t start = 0; start + shortest <= values.size();) {
    std::size_t end = start;
    // Testing without a branch for each value keeps data that does not repeat quick.
    if (((values[start] ^ values[start + 1]) | (values[start] ^ values[start + 4]) |
         (values[start] ^ values[start + shortest - 1])) == 0) {
      while (end < values.size() && values[end] == values[start]) ++end;
    }
    if (end - start < shortest) {
      start += 8;
      continue;
    }
    AppendPackedRun(values.subspan(written, start - written), width, out);
    AppendRepeatedRun(values[start], static_cast<std::int64_t>(end - start), width, out);
    written = start = end;
  }
  AppendPackedRun(values.subspan(written), width, out);
}

}  // namespace tandem::acero_lite
