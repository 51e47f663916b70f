// Arrow's codecs serve all but the two commonest, whose libraries have faster ways in.
#include "tandem/acero_lite/formats/parquet/page_codec.h"

#include <sys/uio.h>

#include <array>
#include <new>

#include "snappy.h"
#include "zstd.h"

namespace tandem::acero_lite {
namespace {

using arrow::Compression;

// By their numbers in the format's parquet.thrift.
constexpr std::array kCodecs = {
    Compression::UNCOMPRESSED, Compression::SNAPPY,     Compression::GZIP, Compression::LZO,
    Compression::BROTLI,       Compression::LZ4_HADOOP, Compression::ZSTD, Compression::LZ4};

// Arrow calls RawUncompress. In a shared libsnappy built by GCC, that makes three calls per
// element, and takes up to twice as long as this does.
bool TrySnappy(PageBytes stored, std::span<std::uint8_t> plain) {
  const auto* const bytes = reinterpret_cast<const char*>(stored.data());
  const iovec whole = {plain.data(), plain.size()};
  std::size_t size = 0;
  return snappy::GetUncompressedLength(bytes, stored.size(), &size) && size == plain.size() &&
         snappy::RawUncompressToIOVec(bytes, stored.size(), &whole, 1);
}

// Arrow makes a context for each page. In a virtual machine, that takes longer than a small page.
bool TryZstd(PageBytes stored, std::span<std::uint8_t> plain) {
  thread_local std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(nullptr, ZSTD_freeDCtx);
  if (context == nullptr) context.reset(ZSTD_createDCtx());
  if (context == nullptr) throw std::bad_alloc();
  return ZSTD_decompressDCtx(context.get(), plain.data(), plain.size(), stored.data(),
                             stored.size()) == plain.size();
}

Status FilledOrCorrupt(bool filled) {
  if (filled) return absl::OkStatus();
  return DataError("a page is corrupt: it does not decompress to the size in its header");
}

}  // namespace

bool PageCodec::compresses() const { return number_ != 0; }

Status PageCodec::Decompress(PageBytes stored, std::span<std::uint8_t> plain) {
  if (number_ < 0 || number_ >= std::ssize(kCodecs))
    return absl::UnimplementedError(absl::StrCat("unknown compression number ", number_));
  const Compression::type codec = kCodecs[number_];
  if (codec == Compression::SNAPPY) return FilledOrCorrupt(TrySnappy(stored, plain));
  if (codec == Compression::ZSTD) return FilledOrCorrupt(TryZstd(stored, plain));
  if (arrow_codec_ == nullptr) {
    TANDEM_ASSIGN_OR_RETURN(arrow_codec_, arrow::util::Codec::Create(codec));
  }
  const arrow::Result<std::int64_t> size =
      arrow_codec_->Decompress(std::ssize(stored), stored.data(), std::ssize(plain), plain.data());
  return FilledOrCorrupt(size.ok() && *size == std::ssize(plain));
}

}  // namespace tandem::acero_lite
