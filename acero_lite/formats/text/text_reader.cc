#include "tandem/acero_lite/formats/text/text_reader.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "arrow/util/utf8.h"

#include "tandem/acero_lite/data/simd.h"
#include "tandem/acero_lite/expr/type_names.h"
#include "tandem/acero_lite/io/decoded_stream.h"

namespace tandem::acero_lite {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::int64_t kMaxSampleBytes = 1024 * kMiB;

std::int64_t CountByte(std::string_view text, char byte) {
  std::array<std::uint64_t, 256> bits;
  std::int64_t count = 0;
  while (const std::int64_t words = std::min(std::ssize(text) / 64, std::ssize(bits))) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given in words.
    simd::FindBytes(text.data(), words, byte, bits.data());
    count += simd::CountBits(bits.data(), words);
    text.remove_prefix(64 * words);
  }
  return count + std::ranges::count(text, byte);
}

}  // namespace

std::int64_t CountLineBreaks(std::string_view text) {
  const std::int64_t feeds = CountByte(text, '\n');
  return feeds > 0 ? feeds : CountByte(text, '\r');
}

Status TextBlock::Error(std::int64_t offset, std::string_view message) const {
  return DataError("line ", first_line + CountLineBreaks(view().substr(0, offset)), ": ", message);
}

Status TextBlock::CheckUtf8() const {
  arrow::util::InitializeUTF8();
  if (arrow::util::ValidateUTF8(view())) return absl::OkStatus();
  std::int64_t offset = 0;
  for (const std::string_view line : absl::StrSplit(view(), absl::ByAnyChar("\r\n"))) {
    offset = line.data() - text.data();
    if (!arrow::util::ValidateUTF8(line)) break;
  }
  return Error(offset,
               "the text is not UTF-8; name its encoding, as in encoding => 'windows-1252'");
}

StatusOr<bool> TextOptions::TryParse(const std::string& name,
                                     const std::vector<std::string>& values) {
  if (name == "types") {
    if (values.size() % 2 != 0)
      return UsageError("types takes pairs, as in types => {zip: 'VARCHAR'}");
    for (std::size_t i = 0; i < values.size(); i += 2) {
      TANDEM_ASSIGN_OR_RETURN(TypePtr type, ParseType(values[i + 1]));
      types.emplace_back(values[i], std::move(type));
    }
  } else if (name == "encoding" && values.size() == 1) {
    encoding =
        absl::EqualsIgnoreCase(values[0], "utf-8") || absl::EqualsIgnoreCase(values[0], "utf8")
            ? ""
            : values[0];
  } else if (name == "sample" && values.size() == 1) {
    TANDEM_ASSIGN_OR_RETURN(sample_bytes, ParseByteSize(values[0]));
    if (*sample_bytes > kMaxSampleBytes) return UsageError("a sample is at most 1GiB");
  } else {
    return false;
  }
  return true;
}

TextReader::TextReader(InputFile& file, InputFile::Pass pass, const std::string& encoding)
    : pool_(file.context().pool()),
      stream_(Transcode(Decompress(file.Stream(pass), pool_), encoding, pool_)),
      pending_(pool_) {}

void TextReader::Skip(std::int64_t bytes, std::int64_t lines) {
  to_skip_ = bytes;
  line_ += lines;
}

Future<> TextReader::Fill(std::int64_t bytes) {
  pending_.reserve(std::min(bytes, 2 * kMiB) + 1);
  while (pending_.size() < bytes) {
    if (rest_.empty() && !ended_) {
      TANDEM_CO_ASSIGN_OR_RETURN(block_, co_await stream_->Next());
      ended_ = block_ == nullptr;
      if (!ended_) rest_ = std::string_view(*block_);
      if (!std::exchange(started_, true)) absl::ConsumePrefix(&rest_, kByteOrderMark);
      const std::int64_t skipped = std::min(to_skip_, std::ssize(rest_));
      rest_.remove_prefix(skipped);
      to_skip_ -= skipped;
    }
    if (ended_) break;
    const std::string_view taken = rest_.substr(0, bytes - pending_.size());
    pending_.Append(taken);
    rest_.remove_prefix(taken.size());
  }
  co_return absl::OkStatus();
}

Future<std::optional<TextBlock>> TextReader::Next(std::int64_t bytes, FindEnd find_end) {
  for (bytes += pending_.size();; bytes = std::min(2 * bytes, kMaxRecordBytes + 1)) {
    TANDEM_CO_RETURN_IF_ERROR(co_await Fill(bytes));
    if (pending_.empty()) co_return std::optional<TextBlock>();
    if (ended_ && pending_[pending_.size() - 1] != '\n') pending_.push_back('\n');
    const std::string_view text(pending_.data(), pending_.size());
    const std::int64_t end = find_end(text);
    if (end == 0) {
      if (ended_) co_return DataError("line ", line_, ": a quote is never closed");
      if (std::ssize(text) <= kMaxRecordBytes) continue;
      co_return absl::ResourceExhaustedError(absl::StrCat(
          "line ", line_,
          ": the record is longer than the limit of 64 MiB, or a quote is never closed"));
    }
    TextBlock block{std::exchange(pending_, PodVector<char>(pool_)), line_};
    pending_.Append(text.substr(end));
    block.text.resize(end);
    line_ += CountLineBreaks(block.view());
    co_return std::optional(std::move(block));
  }
}

std::int64_t TextBlockBytes(const QueryContext& context) {
  // With its index, a block then stays in a core's own cache. See `csv_group` in //bench:queries.
  constexpr std::int64_t kBlockBytes = 240 * kKiB;
  const std::int64_t stressed = context.options().stress.text_block_bytes;
  return stressed > 0 ? stressed : kBlockBytes;
}

StatusOr<std::int64_t> ParseByteSize(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::string unit = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text.substr(digits)));
  const std::size_t power =
      unit.empty() || unit == "b" ? 0 : std::string_view("_kmgt").find(unit[0], 1);
  const std::string_view suffix = std::string_view(unit).substr(power == 0 ? 0 : 1);
  double count = 0;
  if (power <= 4 && (suffix.empty() || suffix == "b" || suffix == "ib") &&
      absl::SimpleAtod(text.substr(0, digits), &count)) {
    const double bytes = count * std::pow(suffix == "b" ? 1000 : 1024, power);
    if (bytes >= 1 && bytes < 1e18) return static_cast<std::int64_t>(bytes);
  }
  return UsageError("'", text, "' is not a size such as 256MiB or 2GB");
}

}  // namespace tandem::acero_lite
