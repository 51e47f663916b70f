// SQL's functions of dates and times, whose arithmetic is in temporal.cc.

#include <array>
#include <chrono>
#include <ctime>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "arrow/compute/api_scalar.h"

#include "tandem/acero_lite/data/month_names.h"
#include "tandem/acero_lite/expr/function_table.h"
#include "tandem/acero_lite/expr/type_names.h"

namespace tandem::acero_lite {
namespace {

namespace cp = arrow::compute;
using arrow::Type;

// For `name('part', value)`.
Function WithPart(Bound (*make)(std::string_view, BoundPtr)) {
  return {2, 2, [=](Args args) -> Bound {
            TANDEM_ASSIGN_OR_RETURN(const std::string part, ConstantText(args[0]));
            return make(part, args[1]);
          }};
}

Bound DateDiff(Args args) {
  TANDEM_ASSIGN_OR_RETURN(const std::string part, ConstantText(args[0]));
  return MakeDateDiff(part, args[1], args[2]);
}

// Arrow would print some codes as they stand, or read them and drop what they say.
Status CheckFormat(std::string_view format, std::string_view unsupported) {
  for (std::size_t i = format.find('%'); i < format.size() && i + 1 < format.size();
       i = format.find('%', i + 2)) {
    if (unsupported.find(format[i + 1]) != std::string_view::npos)
      return UsageError("the format code ", format.substr(i, 2), " is not supported");
  }
  return absl::OkStatus();
}

// Arrow rolls 31 February over into March, so the day is checked here.
Bound Strptime(BoundPtr text, const std::string& format) {
  TANDEM_RETURN_IF_ERROR(CheckFormat(format, "fZ"));
  TANDEM_ASSIGN_OR_RETURN(
      const BoundPtr parsed,
      MakeKernelCall("strptime", {text},
                     std::make_shared<cp::StrptimeOptions>(format, arrow::TimeUnit::MICRO)));
  const auto check = [format](const std::vector<ArrayPtr>& args,
                              const Rows& rows) -> StatusOr<ArrayPtr> {
    const Strings texts(*args[0]);
    for (std::int64_t row = 0; row < rows.size(); ++row) {
      // What rolled over is at most three days into a month, or a day either way with an offset.
      const std::chrono::sys_time<std::chrono::microseconds> moment{
          std::chrono::microseconds(args[1]->GetValues<std::int64_t>(1)[row])};
      const std::chrono::year_month_day date(std::chrono::floor<std::chrono::days>(moment));
      if (date.day() > std::chrono::day(4) && date.day() < std::chrono::day(28)) continue;
      std::tm fields{.tm_mday = 1};
      if (args[0]->IsNull(row) ||
          strptime(std::string(texts[row]).c_str(), format.c_str(), &fields) == nullptr)
        continue;
      const int day = fields.tm_mday;
      timegm(&fields);
      if (fields.tm_mday != day) return DataError("'", texts[row], "' is not a date that exists");
    }
    return args[1];
  };
  return MakeArrayCall(parsed->type(), {std::move(text), parsed}, {.may_fail = true}, check);
}

void AppendDigits(int value, std::size_t width, PodVector<char>& out) {
  if (value < 0) out.push_back('-');
  const absl::AlphaNum digits(std::abs(value));
  for (std::size_t i = digits.size(); i < width; ++i) out.push_back('0');
  out.Append(digits.Piece());
}

// Whether every code in the format is one of PrintTime's.
bool IsCommonFormat(std::string_view format) {
  for (std::size_t i = format.find('%'); i < format.size(); i = format.find('%', i + 2)) {
    if (i + 1 == format.size() || !absl::StrContains("YmdHMSbBaA", format[i + 1])) return false;
  }
  return true;
}

void PrintTime(std::string_view format, std::chrono::sys_seconds time, PodVector<char>& out) {
  static constexpr std::array<std::string_view, 7> kWeekdays = {
      "Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"};
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const auto month = static_cast<int>(static_cast<unsigned>(date.month()));
  const auto second = static_cast<int>((time - day).count());
  for (std::size_t i = 0; i < format.size(); ++i) {
    if (format[i] != '%') {
      out.push_back(format[i]);
    } else if (const char code = format[++i]; absl::StrContains("bBaA", code)) {
      const std::string_view name = absl::ascii_tolower(code) == 'b'
                                        ? kMonthNames[month - 1]
                                        : kWeekdays[std::chrono::weekday(day).c_encoding()];
      out.Append(absl::ascii_islower(code) ? name.substr(0, 3) : name);
    } else {
      AppendDigits(code == 'Y'   ? static_cast<int>(date.year())
                   : code == 'm' ? month
                   : code == 'd' ? static_cast<int>(static_cast<unsigned>(date.day()))
                   : code == 'H' ? second / 3600
                   : code == 'M' ? second / 60 % 60
                                 : second % 60,
                   code == 'Y' ? 4 : 2, out);
    }
  }
}

// Arrow sends every value through a stream and a locale, which takes several times as long.
Bound CommonStrftime(BoundPtr value, const std::string& format) {
  constexpr std::int64_t kFurthestSecond = std::int64_t{30'000} * 365 * 86'400;
  TANDEM_ASSIGN_OR_RETURN(value, MakeLocalTime(value));
  TANDEM_ASSIGN_OR_RETURN(value, MakeCast(value, arrow::timestamp(arrow::TimeUnit::SECOND)));
  const auto print = [format](const std::vector<ArrayPtr>& args,
                              const Rows& rows) -> StatusOr<ArrayPtr> {
    const auto* seconds = args[0]->GetValues<std::int64_t>(1);
    const Validity valid(*args[0]);
    StringsBuilder texts(rows.pool);
    for (std::int64_t row = 0; row < rows.size(); ++row) {
      if (valid[row]) {
        if (seconds[row] < -kFurthestSecond || seconds[row] > kFurthestSecond)
          return absl::OutOfRangeError("overflow: the date is out of range");
        PrintTime(format, std::chrono::sys_seconds(std::chrono::seconds(seconds[row])),
                  texts.chars());
      }
      texts.EndValue();
    }
    return std::move(texts).Finish(arrow::utf8(), ValidityBitmap(*args[0], rows.pool));
  };
  return MakeArrayCall(arrow::utf8(), {std::move(value)}, {.may_fail = true}, print);
}

// Arrow's %S prints fractions unless the unit is seconds.
Bound Strftime(BoundPtr value, const std::string& format) {
  TANDEM_RETURN_IF_ERROR(CheckFormat(format, "fs-"));
  if (value->type()->id() == Type::TIMESTAMP) {
    TANDEM_ASSIGN_OR_RETURN(value, MakeDateTrunc("second", value));
    TANDEM_ASSIGN_OR_RETURN(
        value, MakeCast(value, arrow::timestamp(arrow::TimeUnit::SECOND, ZoneOf(*value->type()))));
  }
  if (IsPointInTime(*value->type()) && IsCommonFormat(format)) return CommonStrftime(value, format);
  return MakeKernelCall("strftime", {std::move(value)},
                        std::make_shared<cp::StrftimeOptions>(format));
}

}  // namespace

FunctionTable TimeFunctions() {
  return {
      {"extract", WithPart(MakeExtract)},
      {"date_trunc", WithPart(MakeDateTrunc)},
      {"date_diff", {3, 3, DateDiff}},
      {"at_time_zone", WithText(MakeAtTimeZone)},
      {"assume_timezone", WithText([](BoundPtr value, const std::string& zone) {
         return MakeZonedTime(std::move(value), zone);
       })},
      {"strptime", WithText(Strptime)},
      {"strftime", WithText(Strftime)},
  };
}

}  // namespace tandem::acero_lite
