// Cuts a text file, compressed or not, into blocks of whole records that can be parsed in parallel.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/any_invocable.h"

#include "tandem/acero_lite/formats/file_format.h"

namespace tandem::acero_lite {

inline constexpr std::int64_t kMaxRecordBytes = 64 * kMiB;

struct TextBlock {
  PodVector<char> text;     // Ends with a line break.
  std::int64_t first_line;  // Counting from 1.

  std::string_view view() const { return {text.data(), static_cast<std::size_t>(text.size())}; }

  // "line N: message", for the line that holds `offset`.
  Status Error(std::int64_t offset, std::string_view message) const;
  Status CheckUtf8() const;
};

// What the text formats' options share.
struct TextOptions {
  std::string encoding;
  // How much of each file its types are inferred from. By default, enough to settle them.
  std::optional<std::int64_t> sample_bytes;
  std::vector<std::pair<std::string, TypePtr>> types;

  // Returns whether `name` is one of these.
  StatusOr<bool> TryParse(const std::string& name, const std::vector<std::string>& values);
};

// One call at a time.
class TextReader {
 public:
  TextReader(InputFile& file, InputFile::Pass pass, const std::string& encoding);

  // Where the last whole record in `text` ends, or zero if none does.
  using FindEnd = absl::FunctionRef<std::int64_t(std::string_view text)>;

  // The next block of about `bytes`, or nothing at the end. A byte-order mark is left out.
  Future<std::optional<TextBlock>> Next(std::int64_t bytes, FindEnd find_end);

  bool exhausted() const { return ended_ && pending_.empty() && rest_.empty(); }

  // Passes over bytes that come before the data.
  void Skip(std::int64_t bytes, std::int64_t lines);

 private:
  Future<> Fill(std::int64_t bytes);

  Pool* pool_;
  std::unique_ptr<ByteStream> stream_;
  BufferPtr block_;
  std::string_view rest_;  // Of block_.
  PodVector<char> pending_;
  std::int64_t to_skip_ = 0;
  std::int64_t line_ = 1;
  bool started_ = false;
  bool ended_ = false;
};

// The size of the blocks that a scan parses.
std::int64_t TextBlockBytes(const QueryContext& context);

// "256MiB", "1.5 GB" or "1000". Fails unless it is positive.
StatusOr<std::int64_t> ParseByteSize(std::string_view text);

// Counts line feeds or, in text that has none, carriage returns.
std::int64_t CountLineBreaks(std::string_view text);

}  // namespace tandem::acero_lite
