#include "tandem/acero_lite/formats/text/spellings.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "absl/time/civil_time.h"
#include "absl/time/time.h"

#include "tandem/acero_lite/data/month_names.h"

namespace tandem::acero_lite {
namespace {

constexpr std::int64_t kNanosPerSecond = 1'000'000'000;
constexpr absl::CivilDay kEpoch(1970, 1, 1);

std::size_t CountDigits(std::string_view text) {
  return std::ranges::find_if_not(text, absl::ascii_isdigit) - text.begin();
}

bool ConsumeGrouping(std::string_view& text, char grouping) {
  if (absl::ConsumePrefix(&text, std::string_view(&grouping, 1))) return true;
  if (grouping == '\'') return absl::ConsumePrefix(&text, "\u2019");
  return grouping == ' ' &&
         (absl::ConsumePrefix(&text, "\u00A0") || absl::ConsumePrefix(&text, "\u202F"));
}

class DateReader {
 public:
  explicit DateReader(std::string_view text) : rest_(text) {}

  std::optional<DateTime> Read(DateOrder order) {
    DateTime result;
    if (!ReadDate(order, result)) return std::nullopt;
    if (!rest_.empty() && !(SkipOneOf("T ,") && ReadTime(result) && ReadOffset(result)))
      return std::nullopt;
    return rest_.empty() ? std::optional(result) : std::nullopt;
  }

 private:
  struct Part {
    int value = -1;
    int digits = 0;  // None for a month's name.
  };

  bool SkipOneOf(std::string_view characters) {
    if (rest_.empty() || std::ranges::find(characters, rest_[0]) == characters.end()) return false;
    rest_.remove_prefix(1);
    return true;
  }

  Part Number(int max_digits) {
    Part part{0, 0};
    for (; part.digits < max_digits && !rest_.empty() && absl::ascii_isdigit(rest_[0]);
         ++part.digits) {
      part.value = 10 * part.value + (rest_[0] - '0');
      rest_.remove_prefix(1);
    }
    return part.digits == 0 ? Part() : part;
  }

  Part NumberOrMonth() {
    const std::string_view word(rest_.begin(),
                                std::ranges::find_if_not(rest_, absl::ascii_isalpha));
    if (word.empty()) return Number(4);
    rest_.remove_prefix(word.size());
    for (int month = 0; month < 12 && word.size() >= 3; ++month) {
      if (absl::StartsWithIgnoreCase(kMonthNames[month], word)) return {month + 1, 0};
    }
    return {};
  }

  bool ReadDate(DateOrder order, DateTime& result) {
    std::array<Part, 3> parts;
    std::array<char, 2> separators{};
    for (int i = 0; i < 3; ++i) {
      parts[i] = NumberOrMonth();
      if (parts[i].value < 0 || (i < 2 && rest_.empty())) return false;
      if (i == 2) break;
      separators[i] = rest_[0];
      if (!SkipOneOf("-/. ,")) return false;
      if (separators[i] == ',' || separators[i] == '.') SkipOneOf(" ");
    }
    const bool named = parts[0].digits == 0 || parts[1].digits == 0;
    if (!named && (separators[0] != separators[1] || separators[0] == ' ' || separators[0] == ','))
      return false;
    if (parts[0].digits == 4) {
      order = DateOrder::kYearFirst;
    } else if (named || separators[0] == '.') {  // No convention puts the month first with dots.
      order = parts[0].digits == 0 ? DateOrder::kMonthFirst : DateOrder::kDayFirst;
    } else if (order == DateOrder::kYearFirst) {
      return false;
    }
    const Part year = parts[order == DateOrder::kYearFirst ? 0 : 2];
    const Part month = parts[order == DateOrder::kMonthFirst ? 0 : 1];
    const Part day = parts[order == DateOrder::kYearFirst  ? 2
                           : order == DateOrder::kDayFirst ? 0
                                                           : 1];
    // Version numbers such as 1.2.10 are not dates.
    result.has_short_year = year.digits == 2 && (named || separators[0] == '/' ||
                                                 (day.digits == 2 && month.digits == 2));
    if ((year.digits != 4 && !result.has_short_year) || month.digits > 2 || day.digits < 1 ||
        day.digits > 2)
      return false;
    const absl::CivilDay date(year.value, month.value, day.value);
    result.days = date - kEpoch;
    return date.month() == month.value && date.day() == day.value;
  }

  bool ReadTime(DateTime& result) {
    SkipOneOf(" ");
    int hour = Number(2).value;
    const int minute = SkipOneOf(":") ? Number(2).value : -1;
    const int second = SkipOneOf(":") ? Number(2).value : 0;
    std::int64_t fraction = 0;
    if (SkipOneOf(".,")) {
      const Part digits = Number(9);
      fraction = digits.value;
      for (int i = digits.digits; i < 9; ++i) fraction *= 10;
    }
    SkipOneOf(" ");
    if (const bool afternoon = absl::StartsWithIgnoreCase(rest_, "pm");
        afternoon || absl::StartsWithIgnoreCase(rest_, "am")) {
      if (hour < 1 || hour > 12) return false;
      hour = hour % 12 + (afternoon ? 12 : 0);
      rest_.remove_prefix(2);
    }
    result.has_time = true;
    result.nanos = ((hour * 60 + minute) * 60 + second) * kNanosPerSecond + fraction;
    return hour >= 0 && hour < 24 && minute >= 0 && minute < 60 && second >= 0 && second < 60 &&
           fraction >= 0;
  }

  bool ReadOffset(DateTime& result) {
    result.has_offset = !rest_.empty();
    if (rest_.empty() || SkipOneOf("Z") || absl::ConsumePrefix(&rest_, "UTC")) return true;
    const int sign = rest_[0] == '-' ? -1 : 1;
    const int hours = SkipOneOf("+-") ? Number(2).value : -1;
    const int minutes = SkipOneOf(":") || !rest_.empty() ? Number(2).value : 0;
    result.nanos -= std::int64_t{sign} * (hours * 60 + minutes) * 60 * kNanosPerSecond;
    return hours >= 0 && hours < 24 && minutes >= 0 && minutes < 60;
  }

  std::string_view rest_;
};

template <class T>
bool ParseAll(std::string_view text, T& value) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end();
}

}  // namespace

std::optional<std::string_view> Normalize(std::string_view text, NumberSpelling spelling,
                                          std::string& scratch) {
  if (spelling.decimal == '.' && spelling.grouping == '\0') return text;
  const std::size_t sign = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  const std::size_t leading = CountDigits(text.substr(sign));
  scratch = text.substr(0, sign + leading);
  text.remove_prefix(scratch.size());
  while (spelling.grouping != '\0' && ConsumeGrouping(text, spelling.grouping)) {
    if (leading == 0 || leading > 3 || scratch[sign] == '0' || CountDigits(text) != 3)
      return std::nullopt;
    scratch += text.substr(0, 3);
    text.remove_prefix(3);
  }
  for (const char character : text) {
    if (character == '.' && spelling.decimal != '.') return std::nullopt;
    scratch += character == spelling.decimal ? '.' : character;
  }
  return scratch;
}

bool ParseInteger(std::string_view text, std::int64_t& value) { return ParseAll(text, value); }

bool ParseDouble(std::string_view text, double& value) {
  // Up to 15 digits and a power of ten are both exact, so one division rounds correctly.
  constexpr std::array kPowers = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  if (text.empty() || text.size() > 15 || !absl::ascii_isdigit(text[0]))
    return ParseAll(text, value);
  std::int64_t digits = 0;
  std::size_t decimals = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (absl::ascii_isdigit(text[i])) {
      digits = 10 * digits + (text[i] - '0');
    } else if (text[i] == '.' && decimals == 0 && i + 1 < text.size()) {
      decimals = text.size() - i - 1;
    } else {
      return ParseAll(text, value);
    }
  }
  value = static_cast<double>(digits) / kPowers[decimals];
  return true;
}

bool LooksLikeACode(std::string_view text) {
  constexpr std::size_t kPhoneNumberDigits = 7;
  if (text.starts_with('+'))
    return CountDigits(text.substr(1)) == text.size() - 1 && text.size() > kPhoneNumberDigits;
  const std::string_view digits = absl::StripPrefix(text, "-");
  const std::size_t count = CountDigits(digits);
  std::int64_t ignored = 0;
  return (count > 1 && digits[0] == '0') ||
         (count > 18 && count == digits.size() && !ParseInteger(text, ignored));
}

bool LosesDigitsAsDouble(std::string_view text) {
  constexpr std::size_t kSafeDigits = 15;
  const std::string_view digits = absl::StripPrefix(text, "-");
  double value = 0;
  if (digits.size() <= kSafeDigits || CountDigits(digits) != digits.size() ||
      !ParseAll(digits, value))
    return false;
  // Programs print a large double either exactly, or as its shortest digits and then zeros.
  std::array<char, 32> buffer{};
  std::string shortest(
      buffer.data(),
      std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::scientific).ptr);
  shortest.resize(shortest.find('e'));
  std::erase(shortest, '.');
  shortest.resize(digits.size(), '0');
  return digits != shortest && digits != absl::StrFormat("%.0f", value);
}

bool ParseBoolean(std::string_view text, bool& value) {
  value = absl::EqualsIgnoreCase(text, "true");
  return value || absl::EqualsIgnoreCase(text, "false");
}

std::optional<DateTime> ParseDateTime(std::string_view text, DateOrder order) {
  return DateReader(text).Read(order);
}

std::optional<DateTime> ParseDateTime(std::string_view text, const std::string& format) {
  absl::Time time;
  if (!absl::ParseTime(format, text, &time, nullptr) || time == absl::InfiniteFuture() ||
      time == absl::InfinitePast())
    return std::nullopt;
  const absl::CivilDay day = absl::ToCivilDay(time, absl::UTCTimeZone());
  return DateTime{
      .days = day - kEpoch,
      .nanos = absl::ToInt64Nanoseconds(time - absl::FromCivil(day, absl::UTCTimeZone())),
      .has_time = absl::StrContains(format, "%H") || absl::StrContains(format, "%I") ||
                  absl::StrContains(format, "%T"),
      .has_offset = absl::StrContains(format, "%z")};
}

}  // namespace tandem::acero_lite
