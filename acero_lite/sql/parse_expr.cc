// Expressions, by precedence climbing.

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "arrow/scalar.h"

#include "tandem/acero_lite/expr/binder.h"
#include "tandem/acero_lite/expr/type_names.h"
#include "tandem/acero_lite/sql/tokens.h"

namespace tandem::acero_lite {
namespace {

using Kind = Token::Kind;
using ParsedExpr = StatusOr<Expr>;

// From the loosest to the tightest.
enum Level { kOr, kAnd, kNot, kComparison, kConcatenation, kSum, kProduct, kUnary };

struct Infix {
  std::string_view symbol;
  Level level;
  const char* function;
};

constexpr std::array<Infix, 15> kInfixes = {{{"=", kComparison, "="},
                                             {"==", kComparison, "="},
                                             {"!=", kComparison, "!="},
                                             {"<>", kComparison, "!="},
                                             {"<", kComparison, "<"},
                                             {"<=", kComparison, "<="},
                                             {">", kComparison, ">"},
                                             {">=", kComparison, ">="},
                                             {"||", kConcatenation, "||"},
                                             {"+", kSum, "+"},
                                             {"-", kSum, "-"},
                                             {"*", kProduct, "*"},
                                             {"/", kProduct, "/"},
                                             {"//", kProduct, "//"},
                                             {"%", kProduct, "%"}}};

struct IntervalUnit {
  std::string_view name;
  int months;
  int days;
  std::int64_t nanoseconds;
};

constexpr std::array<IntervalUnit, 10> kIntervalUnits = {{{"year", 12, 0, 0},
                                                          {"quarter", 3, 0, 0},
                                                          {"month", 1, 0, 0},
                                                          {"week", 0, 7, 0},
                                                          {"day", 0, 1, 0},
                                                          {"hour", 0, 0, 3'600'000'000'000},
                                                          {"minute", 0, 0, 60'000'000'000},
                                                          {"second", 0, 0, 1'000'000'000},
                                                          {"millisecond", 0, 0, 1'000'000},
                                                          {"microsecond", 0, 0, 1'000}}};

const IntervalUnit* FindUnit(std::string_view word) {
  const std::string lower = absl::AsciiStrToLower(word);
  const auto* unit =
      std::ranges::find(kIntervalUnits, absl::StripSuffix(lower, "s"), &IntervalUnit::name);
  return unit == kIntervalUnits.end() ? nullptr : unit;
}

class ExprParser {
 public:
  ExprParser(Tokens& tokens, const Parameters& parameters)
      : tokens_(tokens), parameters_(parameters) {}

  ParsedExpr Parse() {
    TANDEM_ASSIGN_OR_RETURN(const auto level, tokens_.Nest());
    return Chain(kOr);
  }

 private:
  ParsedExpr Chain(Level level) {
    const char* word = level == kOr ? "or" : "and";
    const SourcePosition start = tokens_.position();
    std::vector<Expr> terms;
    do {
      TANDEM_ASSIGN_OR_RETURN(Expr term, level == kOr ? Chain(kAnd) : Operators(kNot));
      terms.push_back(std::move(term));
    } while (tokens_.TryTake(word));
    return terms.size() == 1 ? terms[0] : Call(word, std::move(terms)).At(start);
  }

  ParsedExpr Operators(Level loosest) {
    TANDEM_ASSIGN_OR_RETURN(Expr left, Prefixed(loosest));
    while (true) {
      const SourcePosition here = tokens_.position();
      if (left->depth > kMaxExprDepth)
        return here.Error(
            absl::StrCat("the expression nests more than the limit of ", kMaxExprDepth, " deep"));
      const auto* infix = std::ranges::find_if(kInfixes, [&](const Infix& each) {
        return each.level >= loosest && tokens_.Sees(each.symbol);
      });
      if (infix != kInfixes.end()) {
        tokens_.Take();
        TANDEM_ASSIGN_OR_RETURN(Expr right, Operators(static_cast<Level>(infix->level + 1)));
        left = Call(infix->function, {left, std::move(right)}).At(here);
        continue;
      }
      TANDEM_ASSIGN_OR_RETURN(const std::optional<Expr> longer, Suffixed(left, loosest));
      if (!longer) return left;
      left = longer->At(here);
    }
  }

  ParsedExpr Prefixed(Level loosest) {
    const SourcePosition here = tokens_.position();
    const bool negation = loosest <= kNot && tokens_.Sees("not");
    if (!negation && !tokens_.Sees("-") && !tokens_.Sees("+")) {
      TANDEM_ASSIGN_OR_RETURN(const Expr primary, Primary());
      return primary->position.text != nullptr ? primary : primary.At(here);
    }
    const std::string sign = tokens_.Take().text;
    if (!negation && tokens_.Peek().kind == Kind::kNumber)
      return Expr::Number(sign + tokens_.Take().text).At(here);
    TANDEM_ASSIGN_OR_RETURN(const auto level, tokens_.Nest());
    TANDEM_ASSIGN_OR_RETURN(const Expr operand, Operators(negation ? kNot : kUnary));
    return negation ? (!operand).At(here) : sign == "-" ? (-operand).At(here) : operand;
  }

  // Nothing if no such operator follows.
  StatusOr<std::optional<Expr>> Suffixed(const Expr& left, Level loosest) {
    if (tokens_.TryTake("::")) {
      TANDEM_ASSIGN_OR_RETURN(const TypePtr type, Type());
      return Cast(left, type);
    }
    if (tokens_.TryTake(".")) {
      TANDEM_ASSIGN_OR_RETURN(const std::string field, tokens_.TakeName("a field's name"));
      return Call("struct_field", {left, field});
    }
    if (tokens_.TryTake("at time zone")) {
      TANDEM_ASSIGN_OR_RETURN(const Expr zone, Primary());
      return Call("at_time_zone", {left, zone});
    }
    if (loosest > kComparison) return std::nullopt;
    if (tokens_.TryTake("is")) return Is(left);
    const SourcePosition here = tokens_.position();
    const bool negated = tokens_.TryTake("not");
    std::vector<Expr> args;
    args.push_back(left);
    const std::string word = absl::AsciiStrToLower(tokens_.Peek().text);
    if (tokens_.TryTake("in")) {
      TANDEM_RETURN_IF_ERROR(tokens_.Expect("("));
      if (tokens_.Sees("from") || tokens_.Sees("select"))
        return tokens_.position().Error(
            "IN takes a list of values; for a pipeline, use SEMI JOIN or ANTI JOIN");
      TANDEM_RETURN_IF_ERROR(List(args));
    } else if (tokens_.TryTake("between")) {
      TANDEM_RETURN_IF_ERROR(Add(Operators(kConcatenation), args));
      TANDEM_RETURN_IF_ERROR(tokens_.Expect("AND"));
      TANDEM_RETURN_IF_ERROR(Add(Operators(kConcatenation), args));
    } else if (tokens_.TryTake("like") || tokens_.TryTake("ilike")) {
      TANDEM_RETURN_IF_ERROR(Add(Operators(kConcatenation), args));
    } else {
      return negated ? tokens_.Unexpected("IN, BETWEEN or LIKE")
                     : StatusOr<std::optional<Expr>>(std::nullopt);
    }
    const Expr test = Call(word, std::move(args)).At(here);
    return negated ? !test : test;
  }

  ParsedExpr Is(const Expr& value) {
    const SourcePosition here = tokens_.position();
    const bool negated = tokens_.TryTake("not");
    Expr test = IsNull(value).At(here);
    if (tokens_.Sees("true") || tokens_.Sees("false")) {
      test = Call("coalesce", {(value == Expr(tokens_.Sees("true"))).At(here), false});
      tokens_.Take();
    } else if (tokens_.TryTake("distinct from")) {
      TANDEM_ASSIGN_OR_RETURN(const Expr other, Operators(kConcatenation));
      test = Call("coalesce", {(value != other).At(here), IsNull(value) != IsNull(other)});
    } else {
      TANDEM_RETURN_IF_ERROR(tokens_.Expect("NULL"));
    }
    return negated ? !test : test;
  }

  static Status Add(ParsedExpr parsed, std::vector<Expr>& list) {
    if (!parsed.ok()) return parsed.status();
    list.push_back(*std::move(parsed));
    return absl::OkStatus();
  }

  // Up to and with the closing parenthesis.
  Status List(std::vector<Expr>& list) {
    TANDEM_RETURN_IF_ERROR(tokens_.ForEachInList([&] { return Add(Parse(), list); }));
    return tokens_.Expect(")");
  }

  ParsedExpr Primary() {
    const Token& token = tokens_.Peek();
    if (token.kind == Kind::kNumber) return Expr::Number(tokens_.Take().text);
    if (token.kind == Kind::kString) return Expr(tokens_.Take().text);
    if (token.kind == Kind::kParameter) {
      const auto value = parameters_.find(token.text);
      if (value == parameters_.end())
        return tokens_.position().Error(absl::StrCat("no value was given for $", token.text));
      tokens_.Take();
      return value->second;
    }
    if (tokens_.TryTake("(")) {
      TANDEM_ASSIGN_OR_RETURN(Expr inner, Parse());
      TANDEM_RETURN_IF_ERROR(tokens_.Expect(")"));
      return inner;
    }
    if (tokens_.TryTake("null")) return Expr(std::make_shared<arrow::NullScalar>());
    if (tokens_.TryTake("true")) return Expr(true);
    if (tokens_.TryTake("false")) return Expr(false);
    if (tokens_.TryTake("case")) return Case();
    const Kind next = tokens_.Peek(1).kind;
    if (tokens_.Sees("interval") &&
        (next == Kind::kString || next == Kind::kNumber ||
         (tokens_.Sees("-", 1) && FindUnit(tokens_.Peek(3).text) != nullptr)))
      return IntervalLiteral();
    if (token.kind == Kind::kWord && (next == Kind::kString || next == Kind::kParameter) &&
        tokens_.SeesName())
      return TypedLiteral();
    if (token.kind == Kind::kWord && tokens_.Sees("(", 1) && tokens_.SeesName())
      return FilteredCall();
    Expr::Node column{.kind = Expr::Kind::kColumn};
    do {
      TANDEM_ASSIGN_OR_RETURN(column.path.emplace_back(),
                              tokens_.TakeName(column.path.empty() ? "an expression" : "a name"));
    } while (tokens_.TryTake("."));
    return Expr(std::move(column));
  }

  ParsedExpr TypedLiteral() {
    const SourcePosition here = tokens_.position();
    TANDEM_ASSIGN_OR_RETURN(TypePtr type, Type());
    TANDEM_ASSIGN_OR_RETURN(const Expr text, Primary());
    // A timestamp with an offset is a moment.
    const std::string spelling = text->value->ToString();
    if (type->id() == arrow::Type::TIMESTAMP &&
        spelling.find_first_of("Z+-", std::string_view("YYYY-MM-DD").size()) != std::string::npos) {
      type = arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
    }
    return Cast(text, type).At(here);
  }

  // INTERVAL 3 DAY, INTERVAL '3' DAY or INTERVAL '1 year 3 days'.
  ParsedExpr IntervalLiteral() {
    tokens_.Take();
    const SourcePosition here = tokens_.position();
    std::string text = tokens_.TryTake("-") ? "-" : "";
    text += tokens_.Take().text;
    if (tokens_.Peek().kind == Kind::kWord && FindUnit(tokens_.Peek().text) != nullptr)
      absl::StrAppend(&text, " ", tokens_.Take().text);
    const std::vector<std::string_view> words = absl::StrSplit(text, ' ', absl::SkipEmpty());
    std::array<Int128, 3> parts{};
    bool valid = !words.empty() && words.size() % 2 == 0;
    for (std::size_t i = 0; valid && i < words.size(); i += 2) {
      std::int64_t count = 0;
      const IntervalUnit* unit = FindUnit(words[i + 1]);
      valid = unit != nullptr && absl::SimpleAtoi(words[i], &count);
      if (valid)
        parts = {parts[0] + Int128{count} * unit->months, parts[1] + Int128{count} * unit->days,
                 parts[2] + Int128{count} * unit->nanoseconds};
    }
    const auto months = static_cast<int>(parts[0]);
    const auto days = static_cast<int>(parts[1]);
    const auto nanoseconds = static_cast<std::int64_t>(parts[2]);
    if (!valid || months != parts[0] || days != parts[1] || nanoseconds != parts[2])
      return here.Error("expected a whole number and a unit, as in INTERVAL 3 DAY");
    return Interval(months, days, nanoseconds);
  }

  ParsedExpr Case() {
    std::vector<Expr> subject;
    if (!tokens_.Sees("when")) TANDEM_RETURN_IF_ERROR(Add(Parse(), subject));
    std::vector<Expr> args;
    do {
      TANDEM_RETURN_IF_ERROR(tokens_.Expect("WHEN"));
      TANDEM_ASSIGN_OR_RETURN(const Expr test, Parse());
      args.push_back(subject.empty() ? test : (subject[0] == test).At(test->position));
      TANDEM_RETURN_IF_ERROR(tokens_.Expect("THEN"));
      TANDEM_RETURN_IF_ERROR(Add(Parse(), args));
    } while (tokens_.Sees("when"));
    if (tokens_.TryTake("else")) TANDEM_RETURN_IF_ERROR(Add(Parse(), args));
    TANDEM_RETURN_IF_ERROR(tokens_.Expect("END"));
    return Call("case", std::move(args));
  }

  // FILTER makes the argument null in the other rows, and aggregates pass over nulls.
  ParsedExpr FilteredCall() {
    TANDEM_ASSIGN_OR_RETURN(const Expr call, FunctionCall());
    const SourcePosition here = tokens_.position();
    if (!tokens_.TryTake("filter (")) return call;
    const std::string& name = call->function;
    if (!IsAggregateFunction(name) || name == "first" || name == "last")
      return here.Error("FILTER applies only to aggregates other than first and last");
    TANDEM_RETURN_IF_ERROR(tokens_.Expect("WHERE"));
    TANDEM_ASSIGN_OR_RETURN(const Expr test, Parse());
    TANDEM_RETURN_IF_ERROR(tokens_.Expect(")"));
    Expr::Node filtered = *call.operator->();
    if (name == "count" && filtered.args.empty()) filtered.args.emplace_back(true);
    if (!filtered.args.empty()) filtered.args[0] = Call("case", {test, filtered.args[0]}).At(here);
    return Expr(std::move(filtered));
  }

  ParsedExpr FunctionCall() {
    Expr::Node call{.kind = Expr::Kind::kCall,
                    .function = absl::AsciiStrToLower(tokens_.Take().text)};
    tokens_.Take();
    if (tokens_.TryTake(")") || (call.function == "count" && tokens_.TryTake("* )")))
      return Expr(std::move(call));
    call.distinct = tokens_.TryTake("distinct");
    if (call.function == "extract" && tokens_.Sees("from", 1)) {
      call.args.emplace_back(tokens_.Take().text);
      tokens_.Take();
    }
    TANDEM_RETURN_IF_ERROR(Add(Parse(), call.args));
    if (call.function == "cast" || call.function == "try_cast") {
      TANDEM_RETURN_IF_ERROR(tokens_.Expect("AS"));
      TANDEM_ASSIGN_OR_RETURN(call.type, Type());
    } else {
      while (tokens_.TryTake(",") || (call.function == "substring" &&
                                      (tokens_.TryTake("from") || tokens_.TryTake("for")))) {
        TANDEM_RETURN_IF_ERROR(Add(Parse(), call.args));
      }
    }
    TANDEM_RETURN_IF_ERROR(tokens_.Expect(")"));
    return Expr(std::move(call));
  }

  StatusOr<TypePtr> Type() {
    const SourcePosition here = tokens_.position();
    TANDEM_ASSIGN_OR_RETURN(std::string text, tokens_.TakeName("a type"));
    tokens_.TryTake("precision");
    if (tokens_.TryTake("with time zone")) text += " WITH TIME ZONE";
    for (bool open = tokens_.Sees("("); open && tokens_.Peek().kind != Kind::kEnd;
         text += tokens_.Take().text)
      open = !tokens_.Sees(")");
    StatusOr<TypePtr> type = ParseType(text);
    return type.ok() ? type : here.Error(type.status().message());
  }

  Tokens& tokens_;
  const Parameters& parameters_;
};

}  // namespace

StatusOr<Expr> ParseExpr(Tokens& tokens, const Parameters& parameters) {
  return ExprParser(tokens, parameters).Parse();
}

}  // namespace tandem::acero_lite
