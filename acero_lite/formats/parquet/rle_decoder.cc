#include "tandem/acero_lite/formats/parquet/rle_decoder.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "tandem/acero_lite/data/simd.h"

namespace tandem::acero_lite {

bool RleDecoder::StartRun() {
  std::uint64_t header = 0;
  for (int shift = 0;; shift += 7) {
    if (next_ == end_ || shift > 28) return false;
    header |= std::uint64_t{*next_ & 0x7FU} << shift;
    if ((*next_++ & 0x80) == 0) break;
  }
  const auto count = static_cast<std::int64_t>(header >> 1);
  const bool is_packed = (header & 1) != 0;
  packed_ = nullptr;
  repeated_ = 0;
  if (is_packed && width_ > 0) {
    // Some writers leave out the padding of the last group.
    const std::int64_t bytes = std::min(count * width_, end_ - next_);
    packed_ = next_;
    position_ = 0;
    left_ = 8 * bytes / width_;
    next_ += bytes;
  } else {
    const int bytes = (width_ + 7) / 8;
    if (end_ - next_ < bytes) return false;
    std::memcpy(&repeated_, next_, bytes);
    left_ = is_packed ? 8 * count : count;
    next_ += bytes;
  }
  return true;
}

void RleDecoder::Unpack(std::int64_t first_group, std::int64_t groups,
                        std::uint32_t* values) const {
  const std::uint8_t* bytes = packed_ + first_group * width_;
  const std::int64_t readable = end_ - bytes - simd::kUnpackOverreadBytes;
  if (groups * width_ <= readable) return simd::UnpackBits(bytes, width_, groups, values);
  const std::int64_t in_place = std::max<std::int64_t>(readable, 0) / width_;
  simd::UnpackBits(bytes, width_, in_place, values);
  std::array<std::uint8_t, 128 + simd::kUnpackOverreadBytes> padded{};
  std::copy(bytes + in_place * width_, end_, padded.begin());
  simd::UnpackBits(padded.data(), width_, groups - in_place, values + 8 * in_place);
}

bool RleDecoder::Read(std::uint32_t* values, std::int64_t count) {
  while (count > 0) {
    if (left_ == 0 && !StartRun()) return false;
    std::int64_t step = std::min(count, left_);
    if (packed_ == nullptr) {
      std::fill_n(values, step, repeated_);
    } else if (const std::int64_t within = position_ % 8; within == 0) {
      Unpack(position_ / 8, (step + 7) / 8, values);
    } else {
      std::array<std::uint32_t, 8> group{};
      Unpack(position_ / 8, 1, group.data());
      step = std::min(step, 8 - within);
      std::copy_n(group.begin() + within, step, values);
    }
    position_ += step;
    left_ -= step;
    values += step;
    count -= step;
  }
  return true;
}

bool RleDecoder::ReadBits(std::uint64_t* bits, std::int64_t count) {
  constexpr std::int64_t kMostAtOnce = 56;  // What eight bytes hold, from any bit of the first.
  for (std::int64_t done = 0; done < count;) {
    if (left_ == 0 && !StartRun()) return false;
    std::int64_t step = std::min(count - done, left_);
    if (packed_ != nullptr || repeated_ != 0) {
      step = std::min({step, kMostAtOnce, 64 - done % 64});
      std::uint64_t word = ~std::uint64_t{0};
      if (packed_ != nullptr) {
        const std::uint8_t* const bytes = packed_ + position_ / 8;
        end_ - bytes >= 8 ? std::memcpy(&word, bytes, 8) : std::memcpy(&word, bytes, end_ - bytes);
        word >>= position_ % 8;
      }
      bits[done / 64] |= (word & ((std::uint64_t{1} << step) - 1)) << (done % 64);
    }
    position_ += step;
    left_ -= step;
    done += step;
  }
  return true;
}

bool RleDecoder::Skip(std::int64_t count) {
  while (count > 0) {
    if (left_ == 0 && !StartRun()) return false;
    const std::int64_t step = std::min(count, left_);
    position_ += step;
    left_ -= step;
    count -= step;
  }
  return true;
}

bool RleDecoder::Repeats(std::uint32_t value, std::int64_t count) {
  return (left_ > 0 || StartRun()) && packed_ == nullptr && repeated_ == value && left_ >= count;
}

}  // namespace tandem::acero_lite
