// Reads numbers, dates and booleans as people write them. Text comes without surrounding spaces.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tandem::acero_lite {

struct NumberSpelling {
  char decimal = '.';
  // Between groups of three digits, or none. A space stands for the no-break spaces too.
  char grouping = '\0';
};

// The number as programs write it, in `scratch` if that takes any change. Nothing if its groups are
// wrong; otherwise not yet known to be a number.
std::optional<std::string_view> Normalize(std::string_view text, NumberSpelling spelling,
                                          std::string& scratch);

// These take normalised text.
bool ParseInteger(std::string_view text, std::int64_t& value);
bool ParseDouble(std::string_view text, double& value);

// Whether reading it as a number would lose something: 01234, +4930123, or a 20-digit identifier.
bool LooksLikeACode(std::string_view text);

// Whether it is a whole number that no double stands for, such as 9007199254740993.
bool LosesDigitsAsDouble(std::string_view text);

bool ParseBoolean(std::string_view text, bool& value);

enum class DateOrder { kYearFirst, kDayFirst, kMonthFirst };

struct DateTime {
  std::int64_t days = 0;   // Since 1970-01-01.
  std::int64_t nanos = 0;  // Since midnight, less any offset from UTC.
  bool has_time = false;
  bool has_offset = false;
  bool has_short_year = false;  // Two digits, so the century is a guess.

  bool operator==(const DateTime&) const = default;
};

// A date, perhaps with a time. `order` matters only where the year is not first and the month is a
// number, as in 03/04/2026.
std::optional<DateTime> ParseDateTime(std::string_view text, DateOrder order);

// By a format as strptime takes it.
std::optional<DateTime> ParseDateTime(std::string_view text, const std::string& format);

}  // namespace tandem::acero_lite
