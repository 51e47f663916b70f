#include "tandem/acero_lite/formats/parquet/thrift_reader.h"

namespace tandem::acero_lite {

std::string_view ThriftReader::Skip() {
  const char* const start = next_;
  if (type_ >= kInt16 && type_ <= kInt64) {
    Varint();
  } else if (type_ == kBytes) {
    Bytes();
  } else if (type_ == kInt8 || type_ == kDouble || type_ == kUuid) {
    Take(type_ == kInt8 ? 1 : type_ == kDouble ? 8 : 16);
  } else if (type_ != kTrue && type_ != kFalse) {
    SkipContainer();
  }
  return {start, next_};
}

void ThriftReader::SkipContainer() {
  constexpr int kMaxDepth = 32;  // Parquet's own structures nest less than ten deep.
  Require(++depth_ <= kMaxDepth);
  if (type_ == kStruct) {
    Struct([](std::int64_t /*id*/) {});
  } else if (type_ != kMap) {
    List([this] { Skip(); });
  } else if (std::uint64_t pairs = Varint(); pairs > 0) {
    for (const unsigned types = Byte(); pairs > 0; --pairs) {
      for (const unsigned type : {types >> 4, types & 15}) {
        type_ = ElementType(type);
        Skip();
      }
    }
  }
  --depth_;
}

}  // namespace tandem::acero_lite
