// Walks Thrift's compact encoding, in which Parquet stores its footers and page headers, without
// allocating. libparquet builds an object for every field, which for a small file takes longer than
// decoding its rows.
//
// Failure: throws std::runtime_error, as libparquet does.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string_view>

namespace tandem::acero_lite {

// Each method but position() reads the current value, which at first is the outermost struct.
class ThriftReader {
 public:
  explicit ThriftReader(std::string_view bytes) : next_(bytes.begin()), end_(bytes.end()) {}

  const char* position() const { return next_; }

  // Calls `on_field(id)` at each field. A value that it does not read is skipped.
  template <class OnField>
  void Struct(OnField on_field) {
    Require(type_ == kStruct);
    std::int64_t id = 0;
    while (const unsigned header = Byte()) {
      id = header >> 4 != 0 ? id + (header >> 4) : static_cast<std::int16_t>(ZigZag());
      type_ = header & 15;
      const char* const start = next_;
      on_field(id);
      if (next_ == start) Skip();
    }
  }

  // Calls `on_element()` at each element, which it must read.
  template <class OnElement>
  void List(OnElement on_element) {
    Require(type_ == kList || type_ == kSet);
    const unsigned header = Byte();
    for (std::uint64_t left = header >> 4 == 15 ? Varint() : header >> 4; left > 0; --left) {
      type_ = ElementType(header & 15);
      on_element();
    }
  }

  bool Bool() const { return type_ == kTrue; }

  std::int64_t Integer() {
    Require(type_ >= kInt16 && type_ <= kInt64);
    return ZigZag();
  }

  std::string_view Bytes() {
    Require(type_ == kBytes);
    return Take(Varint());
  }

  // Returns the value as it is stored.
  std::string_view Skip();

  static void Require(bool holds) {
    if (!holds) [[unlikely]] {
      throw std::runtime_error("its metadata is malformed");
    }
  }

 private:
  enum Type : std::uint8_t {
    kTrue = 1,
    kFalse,
    kInt8,
    kInt16,
    kInt32,
    kInt64,
    kDouble,
    kBytes,
    kList,
    kSet,
    kMap,
    kStruct,
    kUuid
  };

  // A boolean takes no byte of its own as a field, but does as an element.
  static unsigned ElementType(unsigned type) {
    return type == kTrue || type == kFalse ? unsigned{kInt8} : type;
  }

  std::string_view Take(std::uint64_t count) {
    Require(count <= static_cast<std::uint64_t>(end_ - next_));
    next_ += count;
    return {next_ - count, next_};
  }

  unsigned Byte() { return static_cast<unsigned char>(Take(1)[0]); }

  std::uint64_t Varint() {
    std::uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      Require(shift < 64);
      const unsigned byte = Byte();
      value |= std::uint64_t{byte & 0x7F} << shift;
      if (byte < 0x80) return value;
    }
  }

  std::int64_t ZigZag() {
    const std::uint64_t value = Varint();
    return static_cast<std::int64_t>((value >> 1) ^ -(value & 1));
  }

  void SkipContainer();

  const char* next_;
  const char* end_;
  unsigned type_ = kStruct;
  int depth_ = 0;
};

}  // namespace tandem::acero_lite
