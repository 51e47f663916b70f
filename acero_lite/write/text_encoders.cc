// CSV and JSON lines. When compressed, each group is a gzip member or Zstandard frame of its own.

#include <algorithm>

#include "arrow/util/compression.h"

#include "tandem/acero_lite/write/cell_text.h"
#include "tandem/acero_lite/write/encoder.h"

namespace tandem::acero_lite {
namespace {

class TextEncoder : public Encoder {
 public:
  explicit TextEncoder(EncoderOptions options) : options_(std::move(options)) {}

  Status Check(std::string_view format, bool takes_nested) const {
    using arrow::Compression;
    const Compression::type codec = options_.compression;
    if (codec != Compression::UNCOMPRESSED && codec != Compression::GZIP &&
        codec != Compression::ZSTD) {
      return UsageError(format, " can be compressed only with gzip or zstd");
    }
    for (const FieldPtr& field : options_.schema->fields()) {
      TANDEM_ASSIGN_OR_RETURN(const Column nulls,
                              Column::Nulls(WorkingType(field->type()), 1, options_.pool));
      const StatusOr<CellText> cells = CellText::Make(nulls, options_.pool);
      if (!cells.ok() || (cells->is_nested() && !takes_nested)) return CannotHold(format, *field);
    }
    return absl::OkStatus();
  }

  StatusOr<EncodedGroup> Encode(std::span<const Batch> rows) const final {
    std::string text;
    text.reserve(2 * TotalBytes(rows));
    for (const Batch& batch : rows) {
      std::vector<CellText> cells;
      for (const Column& column : batch.columns) {
        TANDEM_ASSIGN_OR_RETURN(cells.emplace_back(), CellText::Make(column, options_.pool));
      }
      for (std::int64_t row = 0; row < batch.rows; ++row) AppendRow(cells, row, text);
    }
    return Compress(std::move(text));
  }

  StatusOr<std::unique_ptr<FileAssembler>> StartFile(ByteList& out) const final {
    auto assembler = std::make_unique<Assembler>(out);
    TANDEM_ASSIGN_OR_RETURN(const EncodedGroup header, Compress(Header()));
    TANDEM_RETURN_IF_ERROR(assembler->Add(header));
    return assembler;
  }

 protected:
  const arrow::Schema& schema() const { return *options_.schema; }
  virtual std::string Header() const { return ""; }
  virtual void AppendRow(const std::vector<CellText>& cells, std::int64_t row,
                         std::string& out) const = 0;

 private:
  class Assembler final : public FileAssembler {
   public:
    explicit Assembler(ByteList& out) : out_(out) {}
    Status Add(const EncodedGroup& group) override { return AsStatus(out_.Write(group.bytes[0])); }
    Status End() override { return absl::OkStatus(); }

   private:
    ByteList& out_;
  };

  StatusOr<EncodedGroup> Compress(std::string text) const {
    if (options_.compression == arrow::Compression::UNCOMPRESSED)
      return EncodedGroup{{arrow::Buffer::FromString(std::move(text))}};
    const int level = options_.compression == arrow::Compression::GZIP
                          ? 6
                          : 3;  // As the tools of those names do.
    TANDEM_ASSIGN_OR_RETURN(const auto codec,
                            arrow::util::Codec::Create(options_.compression, level));
    const auto* input = reinterpret_cast<const std::uint8_t*>(text.data());
    PodVector<std::uint8_t> output(options_.pool, codec->MaxCompressedLen(std::ssize(text), input));
    TANDEM_ASSIGN_OR_RETURN(const std::int64_t size,
                            codec->Compress(std::ssize(text), input, output.size(), output.data()));
    output.resize(size);
    return EncodedGroup{{std::move(output).Finish()}};
  }

  const EncoderOptions options_;
};

// Null is an empty field, and the empty string a quoted one.
class CsvEncoder final : public TextEncoder {
 public:
  CsvEncoder(EncoderOptions options, char delimiter)
      : TextEncoder(std::move(options)), delimiter_(delimiter) {}

 private:
  void AppendField(std::string_view text, bool may_need_escapes, std::string& out) const {
    // Other likely delimiters are quoted too, so that no reader need guess which one the file uses.
    const auto is_special = [](char byte) {
      return byte == ',' || byte == '"' || byte == ';' || byte == '|' ||
             static_cast<unsigned char>(byte) < ' ';
    };
    if (!text.empty() && text.front() != ' ' && text.back() != ' ' &&
        (!may_need_escapes || std::ranges::none_of(text, is_special))) {
      out += text;
      return;
    }
    out += '"';
    for (std::size_t quote = 0; (quote = text.find('"')) != std::string_view::npos;
         text.remove_prefix(quote + 1))
      (out += text.substr(0, quote + 1)) += '"';
    (out += text) += '"';
  }

  std::string Header() const override {
    std::string header;
    for (const FieldPtr& field : schema().fields()) {
      if (!header.empty()) header += delimiter_;
      AppendField(field->name(), /*may_need_escapes=*/true, header);
    }
    return header + '\n';
  }

  void AppendRow(const std::vector<CellText>& cells, std::int64_t row,
                 std::string& out) const override {
    const std::size_t start = out.size();
    std::string scratch;
    for (const CellText& cell : cells) {
      if (&cell != cells.data()) out += delimiter_;
      if (cell.IsNull(row)) continue;
      if (cell.is_text()) {
        AppendField(cell.Plain(row, scratch), cell.may_need_escapes(), out);
      } else {
        out += cell.Plain(row, scratch);
      }
    }
    if (out.size() - start + 1 == cells.size()) {
      // Readers pass over a row with nothing in it. Quotes keep it, and outside text still mean
      // null.
      const std::size_t field = std::ranges::find_if_not(cells, &CellText::is_text) - cells.begin();
      out.insert(start + field % cells.size(), "\"\"");
    }
    out += '\n';
  }

  char delimiter_;
};

class JsonEncoder final : public TextEncoder {
 public:
  explicit JsonEncoder(EncoderOptions options) : TextEncoder(std::move(options)) {
    for (const FieldPtr& field : schema().fields()) {
      std::string key = keys_.empty() ? "" : ",";
      AppendJsonString(field->name(), key);
      keys_.push_back(key + ':');
    }
  }

 private:
  void AppendRow(const std::vector<CellText>& cells, std::int64_t row,
                 std::string& out) const override {
    out += '{';
    for (std::size_t i = 0; i < cells.size(); ++i) cells[i].AppendJson(row, out += keys_[i]);
    out += "}\n";
  }

  std::vector<std::string> keys_;
};

}  // namespace

StatusOr<std::unique_ptr<Encoder>> MakeCsvEncoder(const EncoderOptions& options, char delimiter) {
  auto encoder = std::make_unique<CsvEncoder>(options, delimiter);
  TANDEM_RETURN_IF_ERROR(encoder->Check("CSV", /*takes_nested=*/false));
  return encoder;
}

StatusOr<std::unique_ptr<Encoder>> MakeJsonEncoder(const EncoderOptions& options) {
  auto encoder = std::make_unique<JsonEncoder>(options);
  TANDEM_RETURN_IF_ERROR(encoder->Check("JSON", /*takes_nested=*/true));
  return encoder;
}

}  // namespace tandem::acero_lite
