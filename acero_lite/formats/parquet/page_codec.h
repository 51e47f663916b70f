// Decompresses the pages of one column chunk.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "arrow/util/compression.h"

#include "tandem/acero_lite/data/status.h"

namespace tandem::acero_lite {

using PageBytes = std::span<const std::uint8_t>;

class PageCodec {
 public:
  // `number` is from the footer, and may be any that Parquet ever adds.
  explicit PageCodec(std::int64_t number) : number_(number) {}

  bool compresses() const;

  // Fails unless `stored` fills `plain` exactly.
  Status Decompress(PageBytes stored, std::span<std::uint8_t> plain);

 private:
  std::int64_t number_;
  std::unique_ptr<arrow::util::Codec> arrow_codec_;
};

}  // namespace tandem::acero_lite
