#include "tandem/acero_lite/formats/text/json_lines.h"

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"

#include "tandem/acero_lite/formats/text/spellings.h"

namespace tandem::acero_lite {

static_assert(kSlackBytes >= simdjson::SIMDJSON_PADDING);

std::string_view Describe(JsonKind kind) {
  constexpr std::array kNames = {"null",     "a boolean", "a number",
                                 "a string", "an array",  "an object"};
  return kNames[static_cast<int>(kind)];
}

double ParseJsonNumber(std::string_view text) {
  constexpr std::size_t kMostShownBytes = 40;
  double value = 0;
  if (ParseDouble(text, value)) return value;
  throw JsonError("'", text.substr(0, kMostShownBytes),
                  "' is not a JSON value, or is too large for a DOUBLE");
}

Status ForEachJsonLine(const TextBlock& block, absl::FunctionRef<void(JsonObject)> visit) {
  simdjson::ondemand::parser parser;
  for (std::string_view line : absl::StrSplit(block.view(), '\n')) {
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
      if (!document.at_end()) return fail("more follows the object on its line");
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
