// Reads Parquet's hybrid of repeated and bit-packed runs, in which dictionary codes and
// levels are stored.
#pragma once

#include <cstdint>
#include <span>

namespace tandem::acero_lite {

class RleDecoder {
 public:
  RleDecoder() = default;

  // `width` is the bits per value, from 0 to 32.
  RleDecoder(std::span<const std::uint8_t> bytes, int width)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()), width_(width) {}

  // These fail if the data ends first. Read may write up to seven values more than `count`.
  [[nodiscard]] bool Read(std::uint32_t* values, std::int64_t count);
  [[nodiscard]] bool Skip(std::int64_t count);

  // For one-bit values: sets those of `bits`, which start as zeros.
  [[nodiscard]] bool ReadBits(std::uint64_t* bits, std::int64_t count);

  // Whether the next `count` values are all `value`, as far as one run can show.
  bool Repeats(std::uint32_t value, std::int64_t count);

 private:
  bool StartRun();
  void Unpack(std::int64_t first_group, std::int64_t groups, std::uint32_t* values) const;

  const std::uint8_t* next_ = nullptr;  // The next run's header.
  const std::uint8_t* end_ = nullptr;
  int width_ = 0;
  std::int64_t left_ = 0;                 // In the current run.
  const std::uint8_t* packed_ = nullptr;  // Null for a repeated run.
  std::int64_t position_ = 0;             // In a packed run.
  std::uint32_t repeated_ = 0;
};

}  // namespace tandem::acero_lite
