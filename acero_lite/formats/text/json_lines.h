// Walks JSON lines with simdjson, which leaves each value as text until it is asked for.
#pragma once

#include <optional>
#include <stdexcept>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "simdjson.h"

#include "tandem/acero_lite/formats/text/text_reader.h"

namespace tandem::acero_lite {

using JsonValue = simdjson::ondemand::value;
using JsonObject = simdjson::ondemand::object;

// What is wrong with the line being visited. Like simdjson's own errors, it is thrown.
struct JsonError : std::runtime_error {
  template <class... Pieces>
  explicit JsonError(const Pieces&... pieces) : std::runtime_error(absl::StrCat(pieces...)) {}
};

enum class JsonKind { kNull, kBoolean, kNumber, kString, kArray, kObject };

// A value's kind and, for a null, boolean or number, its text. NaN and Infinity count as numbers,
// and a number's text is not yet known to be valid.
struct JsonToken {
  explicit JsonToken(JsonValue& value) : text(value.raw_json_token()) {
    text = absl::StripTrailingAsciiWhitespace(text);
    kind = text.starts_with('"')               ? JsonKind::kString
           : text.starts_with('{')             ? JsonKind::kObject
           : text.starts_with('[')             ? JsonKind::kArray
           : text == "null"                    ? JsonKind::kNull
           : text == "true" || text == "false" ? JsonKind::kBoolean
                                               : JsonKind::kNumber;
  }

  std::string_view text;
  JsonKind kind;
};

inline std::string AsTextAdvice(std::string_view column) {
  return absl::StrCat("; to read it as text, use json(..., types => {", column, ": 'VARCHAR'})");
}

// With its article, as in "a string".
std::string_view Describe(JsonKind kind);

// Nothing unless the text is an integer that fits.
std::optional<std::int64_t> ParseJsonInteger(std::string_view text);
// Throws unless the text is a number. Nothing if it is too large.
std::optional<double> ParseJsonNumber(std::string_view text);

// Visits each object in `lines`, which lie in `block`. An error names its line. Values that the
// visitor passes over, or takes as raw text, are checked only for balance.
Status ForEachJsonLine(const TextBlock& block, std::string_view lines,
                       absl::FunctionRef<void(JsonObject)> visit);

}  // namespace tandem::acero_lite
