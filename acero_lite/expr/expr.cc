#include "tandem/acero_lite/expr/expr.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "arrow/scalar.h"
#include "arrow/util/decimal.h"

#include "tandem/acero_lite/data/status.h"
#include "tandem/acero_lite/data/types.h"
#include "tandem/acero_lite/data/utf8.h"
#include "tandem/acero_lite/expr/type_names.h"

namespace tandem::acero_lite {
namespace {

Expr FromDouble(double value) {
  if (!std::isfinite(value)) return {std::make_shared<arrow::DoubleScalar>(value)};
  std::array<char, 32> text{};
  const std::string digits(text.data(), std::to_chars(text.begin(), text.end(), value).ptr);
  return Expr::Number(digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits);
}

bool IsInfix(const Expr& expr) {
  const std::string& name = expr->function;
  return expr->kind == Expr::Kind::kCall && expr->args.size() >= 2 &&
         (absl::ascii_ispunct(name[0]) || name == "and" || name == "or" || name == "like");
}

std::string OperandText(const Expr& expr) {
  const std::string& name = expr->function;
  const bool is_phrase = expr->kind == Expr::Kind::kCall &&
                         (name == "not" || name == "is_null" || name == "between" || name == "in");
  return IsInfix(expr) || is_phrase ? absl::StrCat("(", expr.ToString(), ")") : expr.ToString();
}

std::string LiteralText(const arrow::Scalar& value) {
  if (!value.is_valid) return "NULL";
  // Equal text must mean an equal expression, and 1 or 1.5 would be another type.
  if (arrow::is_floating(value.type->id()) &&
      value.ToString().find_first_of("en") == std::string::npos)
    return value.ToString() + "e0";
  if (arrow::is_numeric(value.type->id()) || IsDecimal(*value.type) ||
      value.type->id() == arrow::Type::BOOL) {
    return value.ToString();
  }
  const std::string quoted =
      absl::StrCat("'", absl::StrReplaceAll(value.ToString(), {{"'", "''"}}), "'");
  return IsBytes(*value.type) ? quoted : absl::StrCat(TypeName(*value.type), " ", quoted);
}

std::string CallText(const Expr& call) {
  const std::string& name = call->function;
  const std::span<const Expr> args = call->args;
  const auto list = [](std::span<const Expr> items, std::string_view separator, auto text_of) {
    return absl::StrJoin(items, separator, [&](std::string* out, const Expr& item) {
      *out += std::invoke(text_of, item);
    });
  };
  if (IsInfix(call))
    return list(args, absl::StrCat(" ", absl::AsciiStrToUpper(name), " "), OperandText);
  if (call->type != nullptr) {
    return absl::StrCat(absl::AsciiStrToUpper(name), "(", args[0].ToString(), " AS ",
                        TypeName(*call->type), ")");
  }
  if (args.size() == 1 && name == "not") return absl::StrCat("NOT ", OperandText(args[0]));
  if (args.size() == 1 && name == "negate") return absl::StrCat("-", OperandText(args[0]));
  if (args.size() == 1 && name == "is_null") return absl::StrCat(OperandText(args[0]), " IS NULL");
  if (args.size() == 3 && name == "between") {
    return absl::StrCat(OperandText(args[0]), " BETWEEN ",
                        list(args.subspan(1), " AND ", OperandText));
  }
  if (args.size() >= 2 && name == "in") {
    return absl::StrCat(OperandText(args[0]), " IN (", list(args.subspan(1), ", ", &Expr::ToString),
                        ")");
  }
  if (args.empty() && name == "count") return "count(*)";
  return absl::StrCat(name, call->distinct ? "(DISTINCT " : "(", list(args, ", ", &Expr::ToString),
                      ")");
}

Expr CastCall(std::string function, Expr value, TypePtr type) {
  return Expr({.kind = Expr::Kind::kCall,
               .function = std::move(function),
               .args = {std::move(value)},
               .type = std::move(type)});
}

}  // namespace

absl::Status SourcePosition::Error(std::string_view message) const {
  if (text == nullptr) return UsageError(message);
  constexpr std::size_t kContextBytes = 70;
  const std::string_view before = std::string_view(*text).substr(0, offset);
  const std::string_view after = std::string_view(*text).substr(before.size());
  std::string_view left = before.substr(before.rfind('\n') + 1);
  const auto column = CountCharacters(left) + 1;
  while (left.size() > kContextBytes || (!left.empty() && IsUtf8Continuation(left[0])))
    left.remove_prefix(1);
  std::size_t right = std::min({after.find_first_of("\r\n"), after.size(), kContextBytes});
  while (right < after.size() && IsUtf8Continuation(after[right])) ++right;
  std::string line = absl::StrCat(left, after.substr(0, right));
  std::ranges::replace_if(line, absl::ascii_iscntrl, ' ');
  return UsageError(message, " (line ", std::ranges::count(before, '\n') + 1, ", column ", column,
                    ")\n  ", line, "\n  ", std::string(CountCharacters(left), ' '), "^");
}

Expr::Expr(Node node) {
  for (const Expr& arg : node.args) node.depth = std::max(node.depth, arg->depth + 1);
  node_ = std::make_shared<Node>(std::move(node));
}

Expr::Expr(double value) : Expr(FromDouble(value)) {}
Expr::Expr(std::string value) : Expr(std::make_shared<arrow::StringScalar>(std::move(value))) {}
Expr::Expr(std::shared_ptr<arrow::Scalar> value)
    : Expr(Node{.kind = Kind::kLiteral, .value = std::move(value)}) {}
Expr Expr::Boolean(bool value) { return {std::make_shared<arrow::BooleanScalar>(value)}; }

Expr Expr::Number(std::string_view digits) {
  if (std::int64_t integer = 0; absl::SimpleAtoi(digits, &integer)) {
    return {std::make_shared<arrow::Int64Scalar>(integer)};
  }
  arrow::Decimal128 exact;
  std::int32_t precision = 0;
  std::int32_t scale = 0;
  if (digits.find_first_of("eE") == std::string_view::npos &&
      arrow::Decimal128::FromString(digits, &exact, &precision, &scale).ok() &&
      std::max(precision, scale) <= kMaxDecimalDigits) {
    const TypePtr type = arrow::decimal128(std::max({precision, scale, 1}), scale);
    return Expr({.kind = Kind::kLiteral,
                 .value = std::make_shared<arrow::Decimal128Scalar>(exact, type),
                 .flexible = digits.find('.') != std::string_view::npos});
  }
  double approximate = 0;
  std::ignore = absl::SimpleAtod(digits, &approximate);
  return {std::make_shared<arrow::DoubleScalar>(approximate)};
}

Expr Expr::At(SourcePosition position) const {
  Node node = *node_;
  node.position = std::move(position);
  return Expr(std::move(node));
}

std::string Expr::ToString() const {
  if (node_->kind == Kind::kColumn) {
    return absl::StrJoin(node_->path, ".", [](std::string* out, const std::string& name) {
      const bool bare =
          !name.empty() && !absl::ascii_isdigit(name[0]) &&
          std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
      *out += bare ? name : absl::StrCat("\"", absl::StrReplaceAll(name, {{"\"", "\"\""}}), "\"");
    });
  }
  return node_->kind == Kind::kLiteral ? LiteralText(*node_->value) : CallText(*this);
}

Expr Col(std::string name) {
  return Expr({.kind = Expr::Kind::kColumn, .path = {std::move(name)}});
}

Expr Col(std::string qualifier, std::string name) {
  return Expr({.kind = Expr::Kind::kColumn, .path = {std::move(qualifier), std::move(name)}});
}

Expr Call(std::string function, std::vector<Expr> args) {
  absl::AsciiStrToLower(&function);
  if (function == "and" || function == "or") {  // Chains stay flat, however long.
    std::vector<Expr> terms;
    for (const Expr& arg : args) {
      const std::span<const Expr> more =
          arg->function == function ? std::span(arg->args) : std::span(&arg, 1);
      terms.insert(terms.end(), more.begin(), more.end());
    }
    args = std::move(terms);
  }
  return Expr(
      {.kind = Expr::Kind::kCall, .function = std::move(function), .args = std::move(args)});
}

Expr Cast(Expr value, TypePtr type) { return CastCall("cast", std::move(value), std::move(type)); }
Expr TryCast(Expr value, TypePtr type) {
  return CastCall("try_cast", std::move(value), std::move(type));
}

Expr In(Expr value, std::vector<Expr> choices) {
  choices.insert(choices.begin(), std::move(value));
  return Call("in", std::move(choices));
}

Expr Interval(int months, int days, std::int64_t nanoseconds) {
  return {std::make_shared<arrow::MonthDayNanoIntervalScalar>(
      arrow::MonthDayNanoIntervalType::MonthDayNanos{months, days, nanoseconds})};
}

Expr CountDistinct(Expr value) {
  return Expr({.kind = Expr::Kind::kCall,
               .function = "count",
               .args = {std::move(value)},
               .distinct = true});
}

std::vector<Expr> Conjuncts(const Expr& predicate) {
  if (predicate->function == "and") return predicate->args;
  return {predicate};
}

}  // namespace tandem::acero_lite
