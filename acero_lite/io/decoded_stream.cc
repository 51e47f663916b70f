#include "tandem/acero_lite/io/decoded_stream.h"

#include <iconv.h>

#include <string_view>

#include "arrow/util/compression.h"

namespace tandem::acero_lite {
namespace {

constexpr std::int64_t kOutputBytes = kMiB;

// Runs its source through a converter that the first bytes decide on, if there is to be one.
class ConvertedStream : public ByteStream {
 public:
  ConvertedStream(std::unique_ptr<ByteStream> source, Pool* pool)
      : source_(std::move(source)), pool_(pool) {}

  Future<BufferPtr> Next() final {
    if (started_ && !converting_) return source_->Next();
    return NextConverted();
  }

 protected:
  // Returns whether to convert.
  virtual StatusOr<bool> Start(std::string_view first_bytes) = 0;
  // Takes from the front of `input`, and returns how much it wrote. May do neither if it needs
  // more.
  virtual StatusOr<std::int64_t> Convert(std::string_view& input, std::span<char> output) = 0;
  virtual Status End(std::string_view unused_input) = 0;

 private:
  // Adds to what is left of the input.
  Future<bool> TryRefill() {
    TANDEM_CO_ASSIGN_OR_RETURN(BufferPtr more, co_await source_->Next());
    if (more == nullptr) co_return false;
    if (!input_.empty())
      more = arrow::Buffer::FromString(absl::StrCat(input_, std::string_view(*more)));
    block_ = std::move(more);
    input_ = std::string_view(*block_);
    co_return true;
  }

  Future<BufferPtr> NextConverted() {
    if (!std::exchange(started_, true)) {
      constexpr std::size_t kMagicBytes = 4;
      for (bool more = true; more && input_.size() < kMagicBytes;) {
        TANDEM_CO_ASSIGN_OR_RETURN(more, co_await TryRefill());
      }
      TANDEM_CO_ASSIGN_OR_RETURN(converting_, Start(input_));
      if (!converting_) co_return std::move(block_);
    }
    PodVector<char> output(pool_, kOutputBytes);
    while (true) {
      const std::size_t before = input_.size();
      TANDEM_CO_ASSIGN_OR_RETURN(const std::int64_t written, Convert(input_, output));
      if (written > 0) {
        output.resize(written);
        co_return std::move(output).Finish();
      }
      if (input_.size() < before) continue;
      TANDEM_CO_ASSIGN_OR_RETURN(const bool more, co_await TryRefill());
      if (more) continue;
      TANDEM_CO_RETURN_IF_ERROR(End(input_));
      co_return BufferPtr();
    }
  }

  std::unique_ptr<ByteStream> source_;
  Pool* pool_;
  bool started_ = false;
  bool converting_ = false;
  BufferPtr block_;
  std::string_view input_;  // The unused part of block_.
};

class DecompressedStream final : public ConvertedStream {
 public:
  using ConvertedStream::ConvertedStream;

 private:
  StatusOr<bool> Start(std::string_view first_bytes) override {
    const bool gzip = first_bytes.starts_with("\x1F\x8B");
    if (!gzip && !first_bytes.starts_with("\x28\xB5\x2F\xFD")) return false;
    TANDEM_ASSIGN_OR_RETURN(
        const auto codec,
        arrow::util::Codec::Create(gzip ? arrow::Compression::GZIP : arrow::Compression::ZSTD));
    TANDEM_ASSIGN_OR_RETURN(decompressor_, codec->MakeDecompressor());
    return true;
  }

  StatusOr<std::int64_t> Convert(std::string_view& input, std::span<char> output) override {
    if (decompressor_->IsFinished()) {
      if (input.empty()) return 0;
      TANDEM_RETURN_IF_ERROR(decompressor_->Reset());  // Files may be concatenated.
    }
    const auto step = decompressor_->Decompress(
        std::ssize(input), reinterpret_cast<const std::uint8_t*>(input.data()), std::ssize(output),
        reinterpret_cast<std::uint8_t*>(output.data()));
    if (!step.ok()) return DataError("the compressed data is corrupt: ", step.status().message());
    input.remove_prefix(step->bytes_read);
    return step->bytes_written;
  }

  Status End(std::string_view /*unused_input*/) override {
    return decompressor_->IsFinished() ? absl::OkStatus()
                                       : DataError("the compressed data is truncated");
  }

  std::shared_ptr<arrow::util::Decompressor> decompressor_;
};

class TranscodedStream final : public ConvertedStream {
 public:
  TranscodedStream(std::unique_ptr<ByteStream> source, std::string encoding, Pool* pool)
      : ConvertedStream(std::move(source), pool), encoding_(std::move(encoding)) {}

 private:
  StatusOr<bool> Start(std::string_view first_bytes) override {
    if (encoding_.empty() &&
        (first_bytes.starts_with("\xFF\xFE") || first_bytes.starts_with("\xFE\xFF")))
      encoding_ = "UTF-16";
    if (encoding_.empty()) return false;
    // A slash would bring in iconv's options for dropping what it cannot convert.
    iconv_t opened = iconv_open("UTF-8", encoding_.substr(0, encoding_.find('/')).c_str());
    if (reinterpret_cast<std::intptr_t>(opened) == -1) {
      return UsageError("unknown encoding '", encoding_,
                        "'; the usual ones are 'windows-1252', 'latin1' and 'utf-16'");
    }
    converter_ = {opened, iconv_close};
    return true;
  }

  StatusOr<std::int64_t> Convert(std::string_view& input, std::span<char> output) override {
    if (input.empty()) return 0;
    char* in = const_cast<char*>(input.data());
    char* out = output.data();
    std::size_t in_left = input.size();
    std::size_t out_left = output.size();
    if (iconv(converter_.get(), &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1) &&
        errno == EILSEQ)
      return Invalid();
    input = {in, in_left};
    return out - output.data();
  }

  Status End(std::string_view unused_input) override {
    return unused_input.empty() ? absl::OkStatus() : Invalid();
  }
  Status Invalid() const {
    return DataError("the text is not valid ", encoding_,
                     "; name its encoding with encoding => '...'");
  }

  std::string encoding_;
  std::shared_ptr<void> converter_;
};

}  // namespace

std::unique_ptr<ByteStream> Decompress(std::unique_ptr<ByteStream> source, Pool* pool) {
  return std::make_unique<DecompressedStream>(std::move(source), pool);
}

std::unique_ptr<ByteStream> Transcode(std::unique_ptr<ByteStream> source, std::string encoding,
                                      Pool* pool) {
  return std::make_unique<TranscodedStream>(std::move(source), std::move(encoding), pool);
}

}  // namespace tandem::acero_lite
