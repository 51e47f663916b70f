// An expression as the user wrote it, before names and types are resolved.
//
//   Expr revenue = Col("price") * (1 - Col("discount"));
//   Expr recent = Col("day") >= "2026-01-01" && !IsNull(Col("shop"));
//
// Operators and functions mean what they do in a pipeline's text; see docs/pipelines.md. Strings
// are literals, and only Col names a column. Immutable, and cheap to copy.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "arrow/type_fwd.h"

namespace tandem::acero_lite {

// A place in a pipeline's text, or nowhere for what was built in C++.
struct SourcePosition {
  std::shared_ptr<const std::string> text;
  std::size_t offset = 0;

  // A usage error with `message`, followed by the line of text and a mark under this place.
  absl::Status Error(std::string_view message) const;
};

// Deeper expressions are refused. Each operator in a chain such as a + b + c counts as a level,
// except AND and OR.
inline constexpr int kMaxExprDepth = 500;

class Expr {
 public:
  enum class Kind { kColumn, kLiteral, kCall };

  struct Node {
    Kind kind;
    std::vector<std::string> path;         // Column: [qualifier,] name [, struct fields].
    std::shared_ptr<arrow::Scalar> value;  // Literal.
    // A literal such as 0.2, which is a decimal beside a decimal and a double otherwise.
    bool flexible = false;
    std::string function;  // Call: in lower case, or an operator's symbol.
    std::vector<Expr> args;
    std::shared_ptr<arrow::DataType> type;  // The target of "cast" and "try_cast".
    bool distinct = false;                  // As in count(DISTINCT x).
    SourcePosition position;
    int depth = 1;
  };

  explicit Expr(Node node);

  // Literals.
  template <std::integral Integer>
  Expr(Integer value)
      : Expr(std::same_as<Integer, bool> ? Boolean(value != 0) : Number(std::to_string(value))) {}
  Expr(double value);
  Expr(std::string value);
  Expr(const char* value) : Expr(std::string(value)) {}
  Expr(std::shared_ptr<arrow::Scalar> value);

  // The literal that `digits` spells, such as "12", "0.25" or "1e9". It must be a number.
  static Expr Number(std::string_view digits);

  const Node* operator->() const { return node_.get(); }

  // The same expression, reporting its errors at `position`.
  Expr At(SourcePosition position) const;

  // In pipeline syntax. It names a result column that was given no name.
  std::string ToString() const;

 private:
  static Expr Boolean(bool value);

  std::shared_ptr<const Node> node_;
};

// An expression and what to call its result. An empty name stands for the default.
struct NamedExpr {
  NamedExpr(Expr expression, std::string result_name = "")
      : expr(std::move(expression)), name(std::move(result_name)) {}

  Expr expr;
  std::string name;
};

Expr Col(std::string name);
Expr Col(std::string qualifier, std::string name);

// Any function or aggregate, such as Call("lower", {Col("city")}).
Expr Call(std::string function, std::vector<Expr> args = {});

Expr Cast(Expr value, std::shared_ptr<arrow::DataType> type);
Expr TryCast(Expr value, std::shared_ptr<arrow::DataType> type);
Expr In(Expr value, std::vector<Expr> choices);
Expr Interval(int months, int days, std::int64_t nanoseconds = 0);
Expr CountDistinct(Expr value);

inline Expr If(Expr test, Expr yes, Expr no) {
  return Call("case", {std::move(test), std::move(yes), std::move(no)});
}
inline Expr IsNull(Expr value) { return Call("is_null", {std::move(value)}); }
inline Expr Between(Expr value, Expr low, Expr high) {
  return Call("between", {std::move(value), std::move(low), std::move(high)});
}
inline Expr Like(Expr value, Expr pattern) {
  return Call("like", {std::move(value), std::move(pattern)});
}

inline Expr Count() { return Call("count"); }
inline Expr Count(Expr value) { return Call("count", {std::move(value)}); }
inline Expr Sum(Expr value) { return Call("sum", {std::move(value)}); }
inline Expr Avg(Expr value) { return Call("avg", {std::move(value)}); }
inline Expr Min(Expr value) { return Call("min", {std::move(value)}); }
inline Expr Max(Expr value) { return Call("max", {std::move(value)}); }

inline Expr operator+(Expr a, Expr b) { return Call("+", {std::move(a), std::move(b)}); }
inline Expr operator-(Expr a, Expr b) { return Call("-", {std::move(a), std::move(b)}); }
inline Expr operator*(Expr a, Expr b) { return Call("*", {std::move(a), std::move(b)}); }
inline Expr operator/(Expr a, Expr b) { return Call("/", {std::move(a), std::move(b)}); }
inline Expr operator%(Expr a, Expr b) { return Call("%", {std::move(a), std::move(b)}); }
inline Expr operator==(Expr a, Expr b) { return Call("=", {std::move(a), std::move(b)}); }
inline Expr operator!=(Expr a, Expr b) { return Call("!=", {std::move(a), std::move(b)}); }
inline Expr operator<(Expr a, Expr b) { return Call("<", {std::move(a), std::move(b)}); }
inline Expr operator<=(Expr a, Expr b) { return Call("<=", {std::move(a), std::move(b)}); }
inline Expr operator>(Expr a, Expr b) { return Call(">", {std::move(a), std::move(b)}); }
inline Expr operator>=(Expr a, Expr b) { return Call(">=", {std::move(a), std::move(b)}); }
inline Expr operator&&(Expr a, Expr b) { return Call("and", {std::move(a), std::move(b)}); }
inline Expr operator||(Expr a, Expr b) { return Call("or", {std::move(a), std::move(b)}); }
inline Expr operator!(Expr a) { return Call("not", {std::move(a)}); }
inline Expr operator-(Expr a) { return Call("negate", {std::move(a)}); }

// The terms of `predicate` that AND joins, in order.
std::vector<Expr> Conjuncts(const Expr& predicate);

}  // namespace tandem::acero_lite
