#include "tandem/acero_lite/formats/text/json_lines.h"

#include <array>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

#include "tandem/acero_lite/formats/text/spellings.h"

namespace tandem::acero_lite {

static_assert(kSlackBytes >= simdjson::SIMDJSON_PADDING);

namespace {

// The parsers also take forms such as 007 and +1, which may be codes.
bool StartsAsJsonNumber(std::string_view text) {
  absl::ConsumePrefix(&text, "-");
  if (text.empty() || !absl::ascii_isdigit(text[0]))
    return text == "NaN" || text == "Inf" || text == "Infinity";
  return text[0] != '0' || text.size() == 1 || !absl::ascii_isdigit(text[1]);
}

// As when files that lack a last line break are joined.
void VisitFurtherObjects(std::string_view text, absl::FunctionRef<void(JsonObject)> visit) {
  simdjson::ondemand::parser parser;
  simdjson::ondemand::document_stream objects =
      parser.iterate_many(text.data(), text.size(), text.size() + 1);
  for (auto object : objects) visit(object.get_object());
  if (objects.truncated_bytes() > 0) throw JsonError("the value does not end on its line");
}

}  // namespace

std::string_view Describe(JsonKind kind) {
  constexpr std::array kNames = {"null",     "a boolean", "a number",
                                 "a string", "an array",  "an object"};
  return kNames[static_cast<int>(kind)];
}

std::optional<std::int64_t> ParseJsonInteger(std::string_view text) {
  std::int64_t value = 0;
  return StartsAsJsonNumber(text) && ParseInteger(text, value) ? std::optional(value)
                                                               : std::nullopt;
}

std::optional<double> ParseJsonNumber(std::string_view text) {
  constexpr std::size_t kMostShownBytes = 40;
  double value = 0;
  if (StartsAsJsonNumber(text)) {
    if (ParseDouble(text, value)) return value;
    // This takes what is out of range as zero or infinity, but would take hexadecimal too.
    if (text.find_first_of("xX") == std::string_view::npos && absl::SimpleAtod(text, &value))
      return std::isinf(value) ? std::nullopt : std::optional(value);
  }
  throw JsonError("'", text.substr(0, kMostShownBytes), "' is not a JSON value");
}

Status ForEachJsonLine(const TextBlock& block, std::string_view lines,
                       absl::FunctionRef<void(JsonObject)> visit) {
  simdjson::ondemand::parser parser;
  for (std::string_view line : absl::StrSplit(lines, '\n')) {
    line = absl::StripAsciiWhitespace(line);
    if (line.empty()) continue;
    const auto fail = [&](std::string_view cause) {
      TANDEM_RETURN_IF_ERROR(block.CheckUtf8());
      return block.Error(line.data() - block.text.data(), cause);
    };
    if (line.front() != '{') return fail("the line is not a JSON object");
    if (line.back() != '}') return fail("the value does not end on its line, as JSON lines must");
    try {
      simdjson::ondemand::document document = parser.iterate(line, line.size() + kSlackBytes);
      visit(document.get_object());
      if (!document.at_end())
        VisitFurtherObjects({document.current_location().value(), line.end()}, visit);
    } catch (const JsonError& error) {
      return fail(error.what());
    } catch (const simdjson::simdjson_error& error) {
      if (error.error() == simdjson::MEMALLOC) throw std::bad_alloc();
      return fail(absl::StrCat("the line is not valid JSON (", error.what(), ")"));
    }
  }
  return absl::OkStatus();
}

}  // namespace tandem::acero_lite
