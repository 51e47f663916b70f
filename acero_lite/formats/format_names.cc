#include "tandem/acero_lite/formats/format_names.h"

#include <array>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"

namespace tandem::acero_lite {

std::string_view FormatName(Format format) {
  constexpr std::array<std::string_view, 4> kNames = {"parquet", "arrow", "csv", "jsonl"};
  return kNames[static_cast<int>(format)];
}

std::optional<Format> FormatNamed(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(name);
  if (lower == "parquet" || lower == "parq" || lower == "pq") return Format::kParquet;
  if (lower == "arrow" || lower == "arrows" || lower == "feather" || lower == "ipc")
    return Format::kArrow;
  if (lower == "csv" || lower == "tsv" || lower == "tab" || lower == "psv") return Format::kCsv;
  if (lower == "jsonl" || lower == "ndjson" || lower == "json") return Format::kJsonLines;
  return std::nullopt;
}

std::optional<Format> FormatOfPath(std::string_view path) {
  const std::string lower = absl::AsciiStrToLower(path);
  const std::string_view name = absl::StripSuffix(absl::StripSuffix(lower, ".gz"), ".zst");
  const std::size_t dot = name.rfind('.');
  return dot == std::string_view::npos ? std::nullopt : FormatNamed(name.substr(dot + 1));
}

}  // namespace tandem::acero_lite
