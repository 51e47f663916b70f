#include <algorithm>
#include <chrono>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "arrow/compute/api_scalar.h"

#include "tandem/acero_lite/expr/operators.h"
#include "tandem/acero_lite/expr/type_names.h"

namespace tandem::acero_lite {
namespace {

namespace cp = arrow::compute;
using arrow::TimeUnit;
using arrow::Type;
using IntervalParts = arrow::MonthDayNanoIntervalType::MonthDayNanos;

constexpr std::int64_t kNanosPerDay = 86'400'000'000'000;

TimeUnit::type UnitOf(const BoundPtr& timestamp) {
  return static_cast<const arrow::TimestampType&>(*timestamp->type()).unit();
}
bool IsInterval(const BoundPtr& value) {
  return value->type()->id() == Type::INTERVAL_MONTH_DAY_NANO;
}

// Dates, and quoted text, become timestamps.
StatusOr<BoundPtr> AsTimestamp(BoundPtr value) {
  if (value->type()->id() == Type::TIMESTAMP) return value;
  if (!IsPointInTime(*value->type()) &&
      (value->constant() == nullptr || IsNumber(*value->type()))) {
    return UsageError("expected a DATE or TIMESTAMP, not ", TypeName(*value->type()));
  }
  return MakeCast(std::move(value), arrow::timestamp(TimeUnit::MICRO));
}

// The same day of the month, or the month's last.
std::int64_t AddMonths(std::int64_t days, std::int64_t months) {
  namespace chrono = std::chrono;
  // The calendar repeats every 400 years, and std::chrono's has only so many.
  constexpr std::int64_t kCycleDays = 146'097;
  constexpr std::int64_t kCycleMonths = 4800;
  const chrono::year_month_day date{chrono::sys_days(chrono::days(days % kCycleDays))};
  const chrono::year_month month =
      date.year() / date.month() + chrono::months(months % kCycleMonths);
  const chrono::sys_days moved(month / std::min(date.day(), (month / chrono::last).day()));
  return moved.time_since_epoch().count() +
         (days / kCycleDays + months / kCycleMonths) * kCycleDays;
}

// For values that count `ticks_per_day`.
template <class T>
BoundPtr Shift(const BoundPtr& value, std::int64_t ticks_per_day, std::int64_t months,
               Int128 ticks) {
  const auto shift = [=](const std::vector<ArrayPtr>& args,
                         const Rows& rows) -> StatusOr<ArrayPtr> {
    const T* values = args[0]->GetValues<T>(1);
    const Validity valid(*args[0]);
    PodVector<T> shifted(rows.pool, rows.size());
    for (std::int64_t i = 0; i < rows.size(); ++i) {
      Int128 moved = values[i] + ticks;
      if (months != 0) {
        const std::int64_t day =
            values[i] / ticks_per_day - (values[i] % ticks_per_day < 0 ? 1 : 0);
        moved += Int128{AddMonths(day, months) - day} * ticks_per_day;
      }
      shifted[i] = static_cast<T>(moved);
      if (shifted[i] != moved && valid[i])
        return absl::OutOfRangeError("overflow: the date is out of range");
    }
    return MakeFlat(args[0]->type, std::move(shifted), ValidityBitmap(*args[0], rows.pool));
  };
  return MakeArrayCall(value->type(), {value}, {.may_fail = true}, shift);
}

// Months and days follow the calendar in the value's zone. Hours and less are elapsed time.
StatusOr<BoundPtr> AddInterval(BoundPtr value, const BoundPtr& interval, int sign) {
  if (interval->constant() == nullptr || interval->constant()->is_null())
    return UsageError("an INTERVAL must be a constant");
  const IntervalParts parts = *interval->constant()->value()->GetValues<IntervalParts>(1);
  const std::int64_t months = std::int64_t{sign} * parts.months;
  const Int128 days = Int128{sign} * parts.days;
  if (value->type()->id() == Type::DATE32 && parts.nanoseconds == 0)
    return Shift<std::int32_t>(value, 1, months, days);

  TANDEM_ASSIGN_OR_RETURN(value, AsTimestamp(std::move(value)));
  const std::string zone = ZoneOf(*value->type());
  TimeUnit::type unit = UnitOf(value);
  if (parts.nanoseconds % 1'000'000'000 != 0) unit = std::max(unit, TimeUnit::MICRO);
  TANDEM_ASSIGN_OR_RETURN(value, MakeCast(value, arrow::timestamp(unit, zone)));
  const auto nanos_per_tick = static_cast<std::int64_t>(PowerOfTen(9 - 3 * static_cast<int>(unit)));
  const std::int64_t ticks_per_day = kNanosPerDay / nanos_per_tick;
  if (months != 0 || days != 0) {
    TANDEM_ASSIGN_OR_RETURN(value, MakeLocalTime(value));
    value = Shift<std::int64_t>(value, ticks_per_day, months, days * ticks_per_day);
    TANDEM_ASSIGN_OR_RETURN(value, MakeCast(value, arrow::timestamp(unit, zone)));
  }
  return Shift<std::int64_t>(value, ticks_per_day, 0,
                             Int128{sign} * parts.nanoseconds / nanos_per_tick);
}

StatusOr<BoundPtr> DayNumber(BoundPtr date) {
  TANDEM_ASSIGN_OR_RETURN(date, MakeCast(std::move(date), arrow::date32()));
  return MakeCast(std::move(date), arrow::int32());
}

// Counts spans of `months` from year zero.
StatusOr<BoundPtr> SpanNumber(const BoundPtr& date, int months) {
  TANDEM_ASSIGN_OR_RETURN(BoundPtr year, MakeExtract("year", date));
  TANDEM_ASSIGN_OR_RETURN(year,
                          MakeArithmetic(Arithmetic::kMultiply, year, MakeInteger(12 / months)));
  if (months == 12) return year;
  TANDEM_ASSIGN_OR_RETURN(BoundPtr within, MakeExtract(months == 3 ? "quarter" : "month", date));
  return MakeArithmetic(Arithmetic::kAdd, std::move(year), std::move(within));
}

// Lower case and singular.
std::string PartName(std::string_view part) {
  return std::string(absl::StripSuffix(absl::AsciiStrToLower(part), "s"));
}

}  // namespace

StatusOr<BoundPtr> MakeTemporalArithmetic(Arithmetic op, BoundPtr left, BoundPtr right) {
  const bool adds = op == Arithmetic::kAdd;
  const bool subtracts = op == Arithmetic::kSubtract;
  if (adds && (IsInterval(left) || IsNumber(*left->type()))) std::swap(left, right);
  if ((adds || subtracts) && IsInterval(right))
    return AddInterval(std::move(left), right, adds ? 1 : -1);
  if ((adds || subtracts) && arrow::is_date(left->type()->id()) &&
      arrow::is_integer(right->type()->id())) {
    TANDEM_ASSIGN_OR_RETURN(BoundPtr day, DayNumber(std::move(left)));
    TANDEM_ASSIGN_OR_RETURN(day, MakeArithmetic(op, day, std::move(right)));
    TANDEM_ASSIGN_OR_RETURN(day, MakeCast(day, arrow::int32()));
    return MakeCast(day, arrow::date32());
  }
  Args args = {std::move(left), std::move(right)};
  if (subtracts && IsPointInTime(*args[0]->type()) && args[1]->type()->id() != Type::DURATION) {
    TANDEM_RETURN_IF_ERROR(Unify(args));
    if (arrow::is_date(args[0]->type()->id())) {
      TANDEM_ASSIGN_OR_RETURN(BoundPtr later, DayNumber(args[0]));
      TANDEM_ASSIGN_OR_RETURN(BoundPtr earlier, DayNumber(args[1]));
      return MakeArithmetic(op, std::move(later), std::move(earlier));
    }
  }
  const char* kernel = adds                          ? "add_checked"
                       : subtracts                   ? "subtract_checked"
                       : op == Arithmetic::kMultiply ? "multiply_checked"
                                                     : "divide_checked";
  if (op > Arithmetic::kDivide) return UsageError("it applies only to numbers");
  return MakeKernelCall(kernel, std::move(args));
}

StatusOr<BoundPtr> MakeLocalTime(BoundPtr timestamp) {
  if (ZoneOf(*timestamp->type()).empty()) return timestamp;
  return MakeKernelCall("local_timestamp", {std::move(timestamp)});
}

StatusOr<BoundPtr> MakeZonedTime(BoundPtr timestamp, const std::string& zone, ClockChange change) {
  using Options = cp::AssumeTimezoneOptions;
  const Options options =
      change == ClockChange::kStrict
          ? Options(zone, Options::AMBIGUOUS_LATEST)
          : Options(zone, Options::AMBIGUOUS_EARLIEST, Options::NONEXISTENT_LATEST);
  return MakeKernelCall("assume_timezone", {std::move(timestamp)},
                        std::make_shared<Options>(options));
}

StatusOr<BoundPtr> MakeAtTimeZone(BoundPtr value, const std::string& zone) {
  TANDEM_ASSIGN_OR_RETURN(const BoundPtr epoch,
                          MakeCast(MakeInteger(0), arrow::timestamp(TimeUnit::SECOND)));
  const StatusOr<BoundPtr> trial = MakeZonedTime(epoch, zone);
  if (zone.empty() || !trial.ok() || (*trial)->constant() == nullptr)
    return UsageError("unknown time zone '", zone, "'");
  TANDEM_ASSIGN_OR_RETURN(value, AsTimestamp(std::move(value)));
  if (ZoneOf(*value->type()).empty()) return MakeZonedTime(std::move(value), zone);
  TANDEM_ASSIGN_OR_RETURN(value, MakeCast(value, arrow::timestamp(UnitOf(value), zone)));
  return MakeLocalTime(std::move(value));
}

StatusOr<BoundPtr> MakeExtract(std::string_view part, BoundPtr value) {
  static const auto* const kKernels =
      new std::map<std::string, std::string>{{"year", "year"},
                                             {"quarter", "quarter"},
                                             {"month", "month"},
                                             {"week", "iso_week"},
                                             {"day", "day"},
                                             {"hour", "hour"},
                                             {"minute", "minute"},
                                             {"second", "second"},
                                             {"isoyear", "iso_year"},
                                             {"doy", "day_of_year"},
                                             {"dayofyear", "day_of_year"}};
  const std::string name = PartName(part);
  const bool is_time = arrow::is_time(value->type()->id());
  if (!is_time && (value->type()->id() != Type::DATE32 || name == "hour" || name == "minute" ||
                   name == "second" || name == "epoch")) {
    TANDEM_ASSIGN_OR_RETURN(value, AsTimestamp(std::move(value)));
  }
  if (const auto found = kKernels->find(name); found != kKernels->end()) {
    return MakeKernelCall(found->second, {std::move(value)}, nullptr, {});
  }
  if (name == "dow" || name == "dayofweek" || name == "isodow") {
    const bool iso = name == "isodow";  // Monday is 1. Otherwise Sunday is 0.
    return MakeKernelCall("day_of_week", {std::move(value)},
                          std::make_shared<cp::DayOfWeekOptions>(!iso, iso ? 1 : 7), {});
  }
  if (name == "epoch" && !is_time) {
    const auto ticks_per_second =
        static_cast<std::int64_t>(PowerOfTen(3 * static_cast<int>(UnitOf(value))));
    TANDEM_ASSIGN_OR_RETURN(value, MakeCast(value, arrow::int64()));
    return MakeArithmetic(Arithmetic::kDivide, std::move(value), MakeInteger(ticks_per_second));
  }
  return UsageError("cannot extract '", part,
                    "'; choose from year, quarter, month, week, day, hour, minute, second, dow, "
                    "isodow, doy, isoyear, epoch");
}

StatusOr<BoundPtr> MakeDateTrunc(std::string_view part, BoundPtr value) {
  using cp::CalendarUnit;
  static const auto* const kUnits =
      new std::map<std::string, CalendarUnit>{{"year", CalendarUnit::YEAR},
                                              {"quarter", CalendarUnit::QUARTER},
                                              {"month", CalendarUnit::MONTH},
                                              {"week", CalendarUnit::WEEK},
                                              {"day", CalendarUnit::DAY},
                                              {"hour", CalendarUnit::HOUR},
                                              {"minute", CalendarUnit::MINUTE},
                                              {"second", CalendarUnit::SECOND},
                                              {"millisecond", CalendarUnit::MILLISECOND}};
  const auto found = kUnits->find(PartName(part));
  if (found == kUnits->end()) {
    return UsageError(
        "cannot truncate to '", part,
        "'; choose from year, quarter, month, week, day, hour, minute, second, millisecond");
  }
  const auto options = std::make_shared<cp::RoundTemporalOptions>(1, found->second);
  if (value->type()->id() == Type::DATE32)
    return MakeKernelCall("floor_temporal", {std::move(value)}, options);
  TANDEM_ASSIGN_OR_RETURN(value, AsTimestamp(std::move(value)));
  TANDEM_ASSIGN_OR_RETURN(const BoundPtr local, MakeLocalTime(value));
  TANDEM_ASSIGN_OR_RETURN(const BoundPtr floor, MakeKernelCall("floor_temporal", {local}, options));
  if (found->second >= CalendarUnit::DAY) {
    TANDEM_ASSIGN_OR_RETURN(const BoundPtr day, MakeCast(floor, arrow::date32()));
    return MakeCast(day, value->type());
  }
  // Steps back by elapsed time, which stays right in the hour that clocks show twice.
  TANDEM_ASSIGN_OR_RETURN(const BoundPtr excess,
                          MakeKernelCall("subtract_checked", {local, floor}));
  return MakeKernelCall("subtract_checked", {value, excess});
}

StatusOr<BoundPtr> MakeDateDiff(std::string_view part, BoundPtr start, BoundPtr end) {
  const std::string name = PartName(part);
  const int months = name == "year" ? 12 : name == "quarter" ? 3 : name == "month" ? 1 : 0;
  const int seconds = name == "hour" ? 3600 : name == "minute" ? 60 : name == "second" ? 1 : 0;
  if (months == 0 && seconds == 0 && name != "day") {
    return UsageError("cannot count '", part,
                      "'; choose from year, quarter, month, day, hour, minute, second");
  }
  Args ends = {std::move(start), std::move(end)};
  for (BoundPtr& each : ends) {  // Nanoseconds could not hold a distant date at the other end.
    if (each->type()->id() != Type::TIMESTAMP || UnitOf(each) != TimeUnit::NANO) continue;
    TANDEM_ASSIGN_OR_RETURN(each, MakeDateTrunc("second", each));
    TANDEM_ASSIGN_OR_RETURN(
        each, MakeCast(each, arrow::timestamp(TimeUnit::MICRO, ZoneOf(*each->type()))));
  }
  TANDEM_RETURN_IF_ERROR(Unify(ends));
  for (BoundPtr& each : ends) {
    TANDEM_ASSIGN_OR_RETURN(each, AsTimestamp(each));
    if (seconds == 0) {
      TANDEM_ASSIGN_OR_RETURN(each, months == 0 ? DayNumber(each) : SpanNumber(each, months));
      continue;
    }
    // In elapsed time, so that an hour which clocks skip or repeat counts as it passed.
    TANDEM_ASSIGN_OR_RETURN(each, MakeDateTrunc(name, each));
    TANDEM_ASSIGN_OR_RETURN(
        each, MakeCast(each, arrow::timestamp(TimeUnit::SECOND, ZoneOf(*each->type()))));
    TANDEM_ASSIGN_OR_RETURN(each, MakeCast(each, arrow::int64()));
  }
  TANDEM_ASSIGN_OR_RETURN(BoundPtr span, MakeArithmetic(Arithmetic::kSubtract, ends[1], ends[0]));
  return seconds <= 1 ? span : MakeArithmetic(Arithmetic::kQuotient, span, MakeInteger(seconds));
}

}  // namespace tandem::acero_lite
