#include "tandem/acero_lite/data/keys.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "absl/hash/hash.h"
#include "arrow/type_traits.h"
#include "arrow/util/bit_util.h"

#include "tandem/acero_lite/data/gather.h"

namespace tandem::acero_lite {
namespace {

using arrow::Type;

constexpr int kMaxWordDigits = 18;

template <class Word>
constexpr Word kSignBit = Word{1} << (8 * sizeof(Word) - 1);

// Calls `visit(to_word, from_word)` with a pair of inverse functions on the stored values of a type
// with WordBytes, other than boolean.
template <class Visit>
decltype(auto) VisitWordCodec(const arrow::DataType& type, Visit visit) {
  const auto floating = [&]<class Float, class Word>(Float, Word) {
    return visit(
        [](Float value) -> std::uint64_t {
          // Adding zero turns -0.0 into 0.0.
          const Word bits = std::bit_cast<Word>(
              std::isnan(value) ? std::numeric_limits<Float>::quiet_NaN() : value + Float{0});
          return (bits & kSignBit<Word>) != 0 ? Word(~bits) : bits | kSignBit<Word>;
        },
        [](std::uint64_t wide) {
          const auto word = static_cast<Word>(wide);
          return std::bit_cast<Float>((word & kSignBit<Word>) != 0 ? word ^ kSignBit<Word>
                                                                   : Word(~word));
        });
  };
  if (type.id() == Type::DOUBLE) return floating(double{}, std::uint64_t{});
  if (type.id() == Type::FLOAT) return floating(float{}, std::uint32_t{});
  const bool is_signed = !arrow::is_unsigned_integer(type.id());
  return VisitWidth(FlatWidth(type), [&]<class Stored>(Stored) {
    if constexpr (std::is_same_v<Stored, Int128>) {
      struct Halves {
        std::uint64_t low;
        std::int64_t high;
      };
      return visit([](Halves value) { return value.low ^ kSignBit<std::uint64_t>; },
                   [](std::uint64_t word) {
                     const std::uint64_t low = word ^ kSignBit<std::uint64_t>;
                     return Halves{low, static_cast<std::int64_t>(low) >> 63};
                   });
    } else {
      const Stored flip = is_signed ? kSignBit<Stored> : 0;
      return visit([=](Stored value) -> std::uint64_t { return static_cast<Stored>(value ^ flip); },
                   [=](std::uint64_t word) { return static_cast<Stored>(word ^ flip); });
    }
  });
}

// Writes one key of every row, at that row's cursor.
class KeyWriter {
 public:
  KeyWriter(ArrayPtr array, const KeyOrder& order)
      : array_(std::move(array)), order_(order), valid_(*array_) {
    if (!IsBytes(*array_->type)) return;
    has_zero_bytes_ = Strings(*array_).Joined(array_->length).find('\0') != std::string_view::npos;
  }

  // The part of each row's length that is the same for all.
  std::int64_t fixed_bytes() const {
    const arrow::DataType& type = *array_->type;
    if (type.id() == Type::NA) return 0;
    const int word_bytes = WordBytes(type);
    const int value_bytes = IsBytes(type)     ? kTerminatorBytes
                            : word_bytes != 0 ? word_bytes
                                              : type.byte_width();
    return value_bytes + static_cast<int>(order_.nullable);
  }

  bool varies() const { return IsBytes(*array_->type); }

  void AddVaryingBytes(std::int64_t* lengths) const {
    const Strings strings(*array_);
    for (std::int64_t row = 0; row < array_->length; ++row) {
      if (!valid_[row]) continue;
      lengths[row] += std::ssize(strings[row]);
      if (has_zero_bytes_) lengths[row] += std::ranges::count(strings[row], '\0');
    }
  }

  void Write(char** cursors, Pool* pool) const {
    const arrow::DataType& type = *array_->type;
    if (type.id() == Type::NA) return;
    const std::int64_t rows = array_->length;
    if (order_.nullable) {
      for (std::int64_t row = 0; row < rows; ++row) {
        *cursors[row]++ = static_cast<char>(valid_[row] == order_.nulls_first);
      }
    }
    if (const int width = WordBytes(type)) return WriteWords(cursors, width, pool);
    for (std::int64_t row = 0; row < rows; ++row) {
      char* const start = cursors[row];
      cursors[row] = IsBytes(type) ? WriteString(row, start) : WriteWide(row, start);
      if (order_.descending) std::transform(start, cursors[row], start, std::bit_not<>());
    }
  }

 private:
  static constexpr int kTerminatorBytes = 2;

  void WriteWords(char** cursors, int width, Pool* pool) const {
    PodVector<std::uint64_t> words(pool, array_->length);
    ToWords(*array_, words.data());
    const std::uint64_t flip = order_.descending ? ~std::uint64_t{0} : 0;
    VisitWidth(width, [&]<class Word>(Word) {
      constexpr std::size_t kBytes = std::min<std::size_t>(sizeof(Word), 8);
      for (std::int64_t row = 0; row < words.size(); ++row) {
        const std::uint64_t big_endian =
            __builtin_bswap64((words[row] ^ flip) << (64 - 8 * kBytes));
        std::memcpy(cursors[row], &big_endian, kBytes);
        cursors[row] += kBytes;
      }
    });
  }

  // Ends with 00 00. A zero byte within becomes 00 FF, which sorts after that.
  char* WriteString(std::int64_t row, char* out) const {
    const std::string_view value = valid_[row] ? Strings(*array_)[row] : std::string_view();
    if (!has_zero_bytes_) {
      out = std::ranges::copy(value, out).out;
    } else {
      for (const char byte : value) {
        *out++ = byte;
        if (byte == '\0') *out++ = '\xFF';
      }
    }
    return std::fill_n(out, kTerminatorBytes, '\0');
  }

  // Wide decimals and fixed-size binaries.
  char* WriteWide(std::int64_t row, char* out) const {
    const int width = array_->type->byte_width();
    if (!valid_[row]) return std::fill_n(out, width, '\0');
    const char* value = array_->GetValues<char>(1, (array_->offset + row) * width);
    if (!arrow::is_decimal(array_->type->id())) return std::copy_n(value, width, out);
    std::reverse_copy(value, value + width, out);
    out[0] = static_cast<char>(out[0] ^ '\x80');
    return out + width;
  }

  ArrayPtr array_;
  KeyOrder order_;
  Validity valid_;
  bool has_zero_bytes_ = false;
};

}  // namespace

int WordBytes(const arrow::DataType& type) {
  if (type.id() == Type::BOOL) return 1;
  if (IsDecimal(type)) return DigitsOf(type) <= kMaxWordDigits ? 8 : 0;
  if (type.id() == Type::INTERVAL_DAY_TIME) return 0;
  return FlatWidth(type) <= 8 ? FlatWidth(type) : 0;
}

bool IsKeyType(const arrow::DataType& type) {
  return WordBytes(type) != 0 || IsBytes(type) || type.id() == Type::NA ||
         arrow::is_fixed_size_binary(type.id());
}

void ToWords(const arrow::ArrayData& array, std::uint64_t* words) {
  const std::int64_t rows = array.length;
  if (array.type->id() == Type::BOOL) {
    const auto* bits = array.GetValues<std::uint8_t>(1, 0);
    for (std::int64_t i = 0; i < rows; ++i)
      words[i] = arrow::bit_util::GetBit(bits, array.offset + i) ? 1 : 0;
  } else {
    VisitWordCodec(*array.type, [&](auto to_word, auto from_word) {
      const auto* values = array.GetValues<decltype(from_word(0))>(1);
      for (std::int64_t i = 0; i < rows; ++i) words[i] = to_word(values[i]);
    });
  }
  if (const Validity valid(array); !valid.all()) {
    for (std::int64_t i = 0; i < rows; ++i) words[i] &= -static_cast<std::uint64_t>(valid[i]);
  }
}

ArrayPtr FromWords(const TypePtr& type, std::span<const std::uint64_t> words, BufferPtr validity,
                   Pool* pool) {
  const std::int64_t rows = std::ssize(words);
  if (type->id() == Type::BOOL) {
    BufferPtr bits = MakeBitmap(rows, pool, [&](std::int64_t i) { return words[i] != 0; });
    return arrow::ArrayData::Make(type, rows, {std::move(validity), std::move(bits)});
  }
  return VisitWordCodec(*type, [&](auto /*to_word*/, auto from_word) {
    PodVector<decltype(from_word(0))> values(pool, rows);
    std::ranges::transform(words, values.begin(), from_word);
    return MakeFlat(type, std::move(values), std::move(validity));
  });
}

Status KeyBytes::Encode(std::span<const Column> keys, std::span<const KeyOrder> orders,
                        std::int64_t rows) {
  std::vector<KeyWriter> writers;
  width_ = 0;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    TANDEM_ASSIGN_OR_RETURN(ArrayPtr plain, Flatten(keys[i], pool_));
    width_ += writers.emplace_back(std::move(plain), orders.empty() ? KeyOrder() : orders[i])
                  .fixed_bytes();
  }
  ends_.clear();
  std::int64_t total = width_ * rows;
  if (std::ranges::any_of(writers, &KeyWriter::varies)) {
    ends_.resize(rows, width_);
    for (const KeyWriter& writer : writers) {
      if (writer.varies()) writer.AddVaryingBytes(ends_.data());
    }
    total = 0;
    for (std::int64_t& end : ends_) end = total += end;
  }
  bytes_.clear();
  bytes_.resize(total + 1);
  PodVector<char*> cursors(pool_, rows);
  for (std::int64_t row = 0; row < rows; ++row) {
    cursors[row] = bytes_.data() + (ends_.empty() ? row * width_ : row == 0 ? 0 : ends_[row - 1]);
  }
  for (const KeyWriter& writer : writers) writer.Write(cursors.data(), pool_);
  return absl::OkStatus();
}

Status EqualityKeys::Load(std::span<const Column> keys, std::int64_t rows) {
  rows_ = rows;
  if (keys.size() != 1 || (WordBytes(*keys[0].type()) == 0 && !IsBytes(*keys[0].type()))) {
    return encoded_.Encode(keys, {}, rows);
  }
  TANDEM_ASSIGN_OR_RETURN(single_, Flatten(keys[0], pool_));
  validity_ = Validity(*single_);
  if (IsBytes(*single_->type)) {
    strings_.emplace(*single_);
  } else {
    words_.clear();
    ToWords(*single_, words_.Extend(rows));
  }
  return absl::OkStatus();
}

void EqualityKeys::Hash(std::uint64_t* hashes) const {
  if (!words_.empty()) {
    for (std::int64_t row = 0; row < rows_; ++row) hashes[row] = HashWord(words_[row]);
    return;
  }
  for (std::int64_t row = 0; row < rows_; ++row) {
    hashes[row] = HashWord(validity_[row] ? absl::HashOf(bytes(row)) : 0);
  }
}

}  // namespace tandem::acero_lite
