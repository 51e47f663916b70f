// SQL's functions of dates and times, whose arithmetic is in temporal.cc.

#include <ctime>

#include "arrow/compute/api_scalar.h"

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

// Arrow's %S prints fractions unless the unit is seconds.
Bound Strftime(BoundPtr value, const std::string& format) {
  TANDEM_RETURN_IF_ERROR(CheckFormat(format, "fs-"));
  if (value->type()->id() == Type::TIMESTAMP) {
    TANDEM_ASSIGN_OR_RETURN(value, MakeDateTrunc("second", value));
    TANDEM_ASSIGN_OR_RETURN(
        value, MakeCast(value, arrow::timestamp(arrow::TimeUnit::SECOND, ZoneOf(*value->type()))));
  }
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
