// The names that expressions can call: SQL's first, then whatever else Arrow has.

#include <algorithm>
#include <ctime>
#include <limits>
#include <map>
#include <random>

#include "absl/strings/match.h"
#include "arrow/compute/api_scalar.h"
#include "arrow/compute/function.h"
#include "arrow/compute/registry.h"
#include "arrow/scalar.h"

#include "tandem/acero_lite/expr/operators.h"
#include "tandem/acero_lite/expr/scope.h"
#include "tandem/acero_lite/expr/type_names.h"

namespace tandem::acero_lite {
namespace {

namespace cp = arrow::compute;
using arrow::Type;
using Bound = StatusOr<BoundPtr>;

constexpr std::size_t kAny = std::numeric_limits<std::size_t>::max();

struct Function {
  std::size_t min_args;
  std::size_t max_args;
  std::function<Bound(Args)> make;
};

Bound Text(const std::string& text) {
  return MakeConstant(std::make_shared<arrow::StringScalar>(text));
}

Function Binary(Arithmetic op) {
  return {2, 2, [=](Args args) { return MakeArithmetic(op, args[0], args[1]); }};
}

Function Binary(Comparison op) {
  return {2, 2, [=](Args args) { return MakeComparison(op, args[0], args[1]); }};
}

Function Kernel(const char* name) {
  return {1, 1, [=](Args args) { return MakeKernelCall(name, std::move(args), nullptr, {}); }};
}

Function OnDoubles(const char* name, std::size_t arity) {
  return {arity, arity, [=](Args args) -> Bound {
            for (const BoundPtr& arg : args) {
              if (!IsNumber(*arg->type()) && arg->constant() == nullptr)
                return UsageError("it takes numbers, not ", TypeName(*arg->type()));
            }
            TANDEM_RETURN_IF_ERROR(CastAll(args, arrow::float64()));
            return MakeKernelCall(name, std::move(args));
          }};
}

// For `name(value, 'text')`.
Function WithText(const std::function<Bound(BoundPtr, const std::string&)>& make) {
  return {2, 2, [=](Args args) -> Bound {
            TANDEM_ASSIGN_OR_RETURN(const std::string text, ConstantText(args[1]));
            return make(args[0], text);
          }};
}

template <class Options>
Function KernelWithText(const std::string& name) {
  return WithText([=](BoundPtr value, const std::string& text) {
    return MakeKernelCall(name, {std::move(value)}, std::make_shared<Options>(text));
  });
}

// For `name('part', value)`.
Function WithPart(Bound (*make)(std::string_view, BoundPtr)) {
  return {2, 2, [=](Args args) -> Bound {
            TANDEM_ASSIGN_OR_RETURN(const std::string part, ConstantText(args[0]));
            return make(part, args[1]);
          }};
}

// Replaces every match or, if `limit` is 1, the first. A last argument 'g' lifts that limit.
Function Replace(const char* name, std::int64_t limit) {
  return {3, limit == 1 ? 4U : 3U, [=](Args args) -> Bound {
            TANDEM_ASSIGN_OR_RETURN(const std::string pattern, ConstantText(args[1]));
            TANDEM_ASSIGN_OR_RETURN(const std::string replacement, ConstantText(args[2]));
            if (args.size() == 4 && ConstantText(args[3]).value_or("") != "g")
              return UsageError("the only flag is 'g'");
            if (pattern.empty()) return args[0];
            return MakeKernelCall(name, {args[0]},
                                  std::make_shared<cp::ReplaceSubstringOptions>(
                                      pattern, replacement, args.size() == 4 ? -1 : limit));
          }};
}

Function Trim(const char* name) {
  return {1, 2, [=](Args args) -> Bound {
            TANDEM_ASSIGN_OR_RETURN(const std::string characters,
                                    args.size() == 2 ? ConstantText(args[1]) : " ");
            return MakeKernelCall(name, {args[0]}, std::make_shared<cp::TrimOptions>(characters),
                                  {});
          }};
}

Function Pad(const char* name) {
  return {2, 3, [=](Args args) -> Bound {
            constexpr std::int64_t kMaxWidth = 65'536;
            TANDEM_ASSIGN_OR_RETURN(const std::int64_t width, ConstantInteger(args[1]));
            TANDEM_ASSIGN_OR_RETURN(const std::string padding,
                                    args.size() == 3 ? ConstantText(args[2]) : " ");
            if (width < 0 || width > kMaxWidth)
              return UsageError("the width must be from 0 to ", kMaxWidth);
            return MakeKernelCall(name, {args[0]},
                                  std::make_shared<cp::PadOptions>(width, padding));
          }};
}

Bound Least(Args args) {
  TANDEM_RETURN_IF_ERROR(Unify(args));
  return MakeKernelCall("min_element_wise", std::move(args), nullptr, {});
}

Bound Greatest(Args args) {
  TANDEM_RETURN_IF_ERROR(Unify(args));
  Args branches;
  // Arrow passes over NaN, which here comes after every number.
  for (const BoundPtr& arg : IsFloating(*args[0]->type()) ? args : Args()) {
    TANDEM_ASSIGN_OR_RETURN(branches.emplace_back(), MakeKernelCall("is_nan", {arg}, nullptr, {}));
    branches.push_back(arg);
  }
  TANDEM_ASSIGN_OR_RETURN(branches.emplace_back(),
                          MakeKernelCall("max_element_wise", std::move(args), nullptr, {}));
  return branches.size() == 1 ? branches[0] : MakeCase(std::move(branches));
}

Function Concat(cp::JoinOptions::NullHandlingBehavior nulls) {
  return {1, kAny, [=](Args args) -> Bound {
            TANDEM_RETURN_IF_ERROR(CastAll(args, arrow::utf8()));
            TANDEM_ASSIGN_OR_RETURN(args.emplace_back(), Text(""));  // The separator.
            return MakeKernelCall("binary_join_element_wise", std::move(args),
                                  std::make_shared<cp::JoinOptions>(nulls), {});
          }};
}

// Gives a decimal one more digit, which rounding up may need.
TypePtr WithCarry(const TypePtr& type) {
  return IsDecimal(*type)
             ? arrow::decimal128(std::min(DigitsOf(*type) + 1, kMaxDecimalDigits), ScaleOf(*type))
             : type;
}

// Integers are already whole, and need no trip through a double.
Function ToWhole(const char* name) {
  return {1, 1, [=](Args args) -> Bound {
            const TypePtr type = args[0]->type();
            if (arrow::is_integer(type->id())) return args[0];
            if (args[0]->constant() == nullptr)
              TANDEM_RETURN_IF_ERROR(CastAll(args, WithCarry(type)));
            return MakeKernelCall(name, std::move(args));
          }};
}

Bound Round(Args args) {
  TANDEM_ASSIGN_OR_RETURN(const std::int64_t digits,
                          args.size() == 2 ? ConstantInteger(args[1]) : 0);
  TANDEM_ASSIGN_OR_RETURN(BoundPtr value, Settle(args[0]));
  const TypePtr type = value->type();
  if (digits >= 0 && !IsFloating(*type) && IsNumber(*type) &&
      DigitsOf(*type) <= kMaxDecimalDigits) {
    if (digits >= ScaleOf(*type)) return value;
    return MakeCast(value, arrow::decimal128(DigitsOf(*type), static_cast<int>(digits)));
  }
  TANDEM_ASSIGN_OR_RETURN(value, MakeCast(value, WithCarry(type)));
  return MakeKernelCall(
      "round", {value},
      std::make_shared<cp::RoundOptions>(digits, cp::RoundMode::HALF_TOWARDS_INFINITY));
}

Bound Slice(BoundPtr text, std::int64_t start, std::int64_t stop) {
  return MakeKernelCall("utf8_slice_codeunits", {std::move(text)},
                        std::make_shared<cp::SliceOptions>(start, stop), {});
}

constexpr std::int64_t kEndOfText = std::numeric_limits<std::int32_t>::max();

StatusOr<std::int64_t> TextIndex(const BoundPtr& value) {
  TANDEM_ASSIGN_OR_RETURN(const std::int64_t index, ConstantInteger(value));
  return std::clamp(index, -kEndOfText, kEndOfText);
}

// Characters count from 1, or backwards from -1.
Bound Substring(Args args) {
  TANDEM_ASSIGN_OR_RETURN(const std::int64_t from, TextIndex(args[1]));
  TANDEM_ASSIGN_OR_RETURN(const std::int64_t length,
                          args.size() == 3 ? TextIndex(args[2]) : kEndOfText);
  if (length < 0) return UsageError("the length must not be negative");
  if (from < 0) return Slice(args[0], from, from + length < 0 ? from + length : kEndOfText);
  return Slice(args[0], std::max<std::int64_t>(from - 1, 0),
               std::max<std::int64_t>(from - 1 + length, 0));
}

Bound Left(Args args) {
  TANDEM_ASSIGN_OR_RETURN(const std::int64_t count, TextIndex(args[1]));
  return Slice(args[0], 0, count);
}

Bound Right(Args args) {
  TANDEM_ASSIGN_OR_RETURN(const std::int64_t count, TextIndex(args[1]));
  return Slice(args[0], -count, count == 0 ? 0 : kEndOfText);
}

Bound Length(Args args) {
  const Type::type id = args[0]->type()->id();
  const char* kernel = id == Type::STRING        ? "utf8_length"
                       : arrow::is_list_like(id) ? "list_value_length"
                                                 : "binary_length";
  TANDEM_ASSIGN_OR_RETURN(BoundPtr length, MakeKernelCall(kernel, std::move(args), nullptr, {}));
  return MakeCast(std::move(length), arrow::int64());
}

Bound Negate(Args args) {
  if (IsFloating(*args[0]->type()) || !IsNumber(*args[0]->type()))
    return MakeKernelCall("negate_checked", std::move(args));
  return MakeArithmetic(Arithmetic::kSubtract, MakeInteger(0), args[0]);
}

Bound Between(Args args) {
  TANDEM_ASSIGN_OR_RETURN(BoundPtr above,
                          MakeComparison(Comparison::kGreaterOrEqual, args[0], args[1]));
  TANDEM_ASSIGN_OR_RETURN(BoundPtr below,
                          MakeComparison(Comparison::kLessOrEqual, args[0], args[2]));
  return MakeAnd({std::move(above), std::move(below)});
}

Bound NullIf(Args args) {
  TANDEM_ASSIGN_OR_RETURN(BoundPtr equal, MakeComparison(Comparison::kEqual, args[0], args[1]));
  TANDEM_ASSIGN_OR_RETURN(BoundPtr null, MakeNull(arrow::null()));
  return MakeCase({std::move(equal), std::move(null), args[0]});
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

Bound Random(const Args& /*args*/) {
  const auto draw = [](const std::vector<ArrayPtr>&, const Rows& rows) -> StatusOr<ArrayPtr> {
    thread_local std::mt19937_64 generator(std::random_device{}());
    PodVector<double> values(rows.pool, rows.size());
    for (double& value : values) value = std::uniform_real_distribution<>()(generator);
    return MakeFlat(arrow::float64(), std::move(values));
  };
  return MakeArrayCall(arrow::float64(), {}, {.varies = true}, draw);
}

std::map<std::string, Function> MakeFunctions() {
  std::map<std::string, Function> functions = {
      {"+", Binary(Arithmetic::kAdd)},
      {"-", Binary(Arithmetic::kSubtract)},
      {"*", Binary(Arithmetic::kMultiply)},
      {"/", Binary(Arithmetic::kDivide)},
      {"//", Binary(Arithmetic::kQuotient)},
      {"%", Binary(Arithmetic::kRemainder)},
      {"=", Binary(Comparison::kEqual)},
      {"!=", Binary(Comparison::kNotEqual)},
      {"<", Binary(Comparison::kLess)},
      {"<=", Binary(Comparison::kLessOrEqual)},
      {">", Binary(Comparison::kGreater)},
      {">=", Binary(Comparison::kGreaterOrEqual)},
      {"||", Concat(cp::JoinOptions::EMIT_NULL)},
      {"and", {1, kAny, MakeAnd}},
      {"or", {1, kAny, MakeOr}},
      {"not", {1, 1, [](Args args) { return MakeNot(args[0]); }}},
      {"is_null", {1, 1, [](Args args) { return MakeIsNull(args[0]); }}},
      {"in", {2, kAny, MakeIn}},
      {"between", {3, 3, Between}},
      {"case", {2, kAny, MakeCase}},
      {"if", {3, 3, MakeCase}},
      {"coalesce", {1, kAny, MakeCoalesce}},
      {"nullif", {2, 2, NullIf}},
      {"greatest", {1, kAny, Greatest}},
      {"least", {1, kAny, Least}},
      {"negate", {1, 1, Negate}},
      {"round", {1, 2, Round}},
      {"floor", ToWhole("floor")},
      {"ceil", ToWhole("ceil")},
      {"trunc", ToWhole("trunc")},
      {"sqrt", OnDoubles("sqrt_checked", 1)},
      {"exp", OnDoubles("exp", 1)},
      {"ln", OnDoubles("ln_checked", 1)},
      {"log10", OnDoubles("log10_checked", 1)},
      {"log2", OnDoubles("log2_checked", 1)},
      {"power", OnDoubles("power", 2)},
      {"isnan", Kernel("is_nan")},
      {"isinf", Kernel("is_inf")},
      {"isfinite", Kernel("is_finite")},
      {"random", {0, 0, Random}},
      {"lower", Kernel("utf8_lower")},
      {"upper", Kernel("utf8_upper")},
      {"reverse", Kernel("utf8_reverse")},
      {"length", {1, 1, Length}},
      {"substring", {2, 3, Substring}},
      {"left", {2, 2, Left}},
      {"right", {2, 2, Right}},
      {"concat", Concat(cp::JoinOptions::REPLACE)},
      {"trim", Trim("utf8_trim")},
      {"ltrim", Trim("utf8_ltrim")},
      {"rtrim", Trim("utf8_rtrim")},
      {"utf8_lpad", Pad("utf8_lpad")},
      {"utf8_rpad", Pad("utf8_rpad")},
      {"utf8_center", Pad("utf8_center")},
      {"replace", Replace("replace_substring", -1)},
      {"regexp_replace", Replace("replace_substring_regex", 1)},
      {"replace_substring_regex", Replace("replace_substring_regex", -1)},
      {"like", WithText(MakeLike)},
      {"ilike", WithText([](BoundPtr value, const std::string& pattern) {
         return MakeKernelCall(
             "match_like", {std::move(value)},
             std::make_shared<cp::MatchSubstringOptions>(pattern, /*ignore_case=*/true), {});
       })},
      {"split_pattern", KernelWithText<cp::SplitPatternOptions>("split_pattern")},
      {"split_pattern_regex", KernelWithText<cp::SplitPatternOptions>("split_pattern_regex")},
      {"extract_regex", KernelWithText<cp::ExtractRegexOptions>("extract_regex")},
      {"struct_field", WithText(MakeFieldAccess)},
      {"extract", WithPart(MakeExtract)},
      {"date_trunc", WithPart(MakeDateTrunc)},
      {"at_time_zone", WithText(MakeAtTimeZone)},
      {"assume_timezone", WithText([](BoundPtr value, const std::string& zone) {
         return MakeZonedTime(std::move(value), zone);
       })},
      {"strptime", WithText(Strptime)},
      {"strftime", WithText(Strftime)},
  };
  for (const char* name :
       {"starts_with", "ends_with", "match_substring", "match_substring_regex", "count_substring",
        "count_substring_regex", "find_substring", "find_substring_regex"}) {
    functions.emplace(name, KernelWithText<cp::MatchSubstringOptions>(name));
  }
  for (const auto& [alias, name] : std::initializer_list<std::pair<const char*, const char*>>{
           {"mod", "%"},
           {"div", "//"},
           {"pow", "power"},
           {"ceiling", "ceil"},
           {"ifnull", "coalesce"},
           {"substr", "substring"},
           {"char_length", "length"},
           {"date_part", "extract"},
           {"contains", "match_substring"},
           {"regexp_matches", "match_substring_regex"},
           {"match_like", "like"},
           {"replace_substring", "replace"},
           {"utf8_trim", "trim"},
           {"utf8_ltrim", "ltrim"},
           {"utf8_rtrim", "rtrim"}}) {
    functions.emplace(alias, functions.at(name));
  }
  return functions;
}

const std::map<std::string, Function>& Functions() {
  static const auto* const kFunctions = new std::map(MakeFunctions());
  return *kFunctions;
}

bool IsArrowFunction(const std::string& name) {
  const auto function = cp::GetFunctionRegistry()->GetFunction(name);
  return function.ok() && (*function)->kind() == cp::Function::SCALAR;
}

}  // namespace

Bound MakeFieldAccess(BoundPtr value, std::string_view field) {
  if (value->type()->id() != Type::STRUCT)
    return UsageError(TypeName(*value->type()), " has no fields");
  std::vector<std::string> names;
  for (const FieldPtr& child : value->type()->fields()) names.push_back(child->name());
  TANDEM_ASSIGN_OR_RETURN(const int index, FindName("field", field, names));
  return MakeKernelCall("struct_field", {std::move(value)},
                        std::make_shared<cp::StructFieldOptions>(std::vector{index}), {});
}

Bound MakeFunctionCall(const std::string& name, Args args) {
  const auto found = Functions().find(name);
  if (found == Functions().end()) {
    // Where Arrow has a version that wraps around and one that reports it, take the second.
    return MakeKernelCall(IsArrowFunction(name + "_checked") ? name + "_checked" : name,
                          std::move(args));
  }
  const Function& function = found->second;
  if (args.size() < function.min_args)
    return UsageError("it takes at least ", function.min_args, " argument(s)");
  if (args.size() > function.max_args)
    return UsageError("it takes at most ", function.max_args, " argument(s)");
  return function.make(std::move(args));
}

bool IsScalarFunction(const std::string& name) {
  return Functions().contains(name) || IsArrowFunction(name);
}

std::vector<std::string> ScalarFunctionNames() {
  std::vector<std::string> names;
  for (const auto& [name, function] : Functions()) names.push_back(name);
  std::ranges::copy_if(cp::GetFunctionRegistry()->GetFunctionNames(), std::back_inserter(names),
                       IsArrowFunction);
  return names;
}

}  // namespace tandem::acero_lite
