// Builds bound expressions. Each function checks and converts its arguments' types, and folds
// constants. A mismatch is a usage error, to which the binder adds the position.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/acero_lite/expr/bound_expr.h"

namespace arrow::compute {
class FunctionOptions;
}

namespace tandem::acero_lite {

using Args = std::vector<BoundPtr>;
using KernelOptions = std::shared_ptr<arrow::compute::FunctionOptions>;

// kernel_call.cc: one of Arrow's scalar functions.
StatusOr<BoundPtr> MakeKernelCall(const std::string& name, Args args,
                                  KernelOptions options = nullptr,
                                  BoundExpr::Traits traits = {.may_fail = true});

// cast.cc. Fractions round to the nearest; a value that does not fit is an error, or null if tried.
StatusOr<BoundPtr> MakeCast(BoundPtr value, const TypePtr& type);
StatusOr<BoundPtr> MakeTryCast(BoundPtr value, const TypePtr& type);
Status CastAll(Args& values, const TypePtr& type);

// coercion.cc. The narrowest type that holds values of both, or null.
TypePtr CommonType(const TypePtr& a, const TypePtr& b);
// Converts all to one type, leaving columns as they are where the constants fit them exactly.
Status Unify(Args& values);
// Turns a flexible literal into a double, once it is known not to be beside a decimal.
StatusOr<BoundPtr> Settle(BoundPtr value);
// An error unless `value` is a boolean or a bare NULL.
StatusOr<BoundPtr> AsPredicate(BoundPtr value);
StatusOr<std::int64_t> ConstantInteger(const BoundPtr& value);
StatusOr<std::string> ConstantText(const BoundPtr& value);

inline bool IsNumber(const arrow::DataType& type) {
  return (type.id() >= arrow::Type::UINT8 && type.id() <= arrow::Type::DOUBLE) || IsDecimal(type) ||
         type.id() == arrow::Type::DECIMAL256;
}
inline bool IsFloating(const arrow::DataType& type) {
  return type.id() == arrow::Type::FLOAT || type.id() == arrow::Type::DOUBLE;
}
inline bool IsPointInTime(const arrow::DataType& type) {
  return type.id() >= arrow::Type::DATE32 && type.id() <= arrow::Type::TIMESTAMP;
}
// Empty for anything but a timestamp with a zone.
std::string ZoneOf(const arrow::DataType& type);

// arithmetic.cc
enum class Arithmetic { kAdd, kSubtract, kMultiply, kDivide, kQuotient, kRemainder };
StatusOr<BoundPtr> MakeArithmetic(Arithmetic op, BoundPtr left, BoundPtr right);

// comparison.cc
enum class Comparison { kEqual, kNotEqual, kLess, kLessOrEqual, kGreater, kGreaterOrEqual };
StatusOr<BoundPtr> MakeComparison(Comparison op, BoundPtr left, BoundPtr right);
StatusOr<BoundPtr> MakeIn(Args value_and_choices);
StatusOr<BoundPtr> MakeIsNull(BoundPtr value);

// logic.cc. An argument that can fail sees only the rows whose result depends on it.
StatusOr<BoundPtr> MakeAnd(Args terms);
StatusOr<BoundPtr> MakeOr(Args terms);
StatusOr<BoundPtr> MakeNot(BoundPtr value);
StatusOr<BoundPtr> MakeCoalesce(Args values);
// Pairs of a test and a value, then optionally the value for all other rows.
StatusOr<BoundPtr> MakeCase(Args branches);

// A test of `columns` alone that holds wherever `test` does, can neither fail nor vary, and says
// something. Null if none is found. From (a AND x) OR (b AND y), it gives a OR b.
BoundPtr ImpliedTest(const BoundPtr& test, const std::set<ColumnId>& columns);

// like.cc
StatusOr<BoundPtr> MakeLike(BoundPtr value, const std::string& pattern);
StatusOr<BoundPtr> MakeContains(BoundPtr value, const std::string& piece);
// Like string_view::find, in linear time.
std::size_t FindPiece(std::string_view text, std::string_view piece);

// regex_replace.cc
StatusOr<BoundPtr> MakeRegexReplace(BoundPtr value, const std::string& pattern,
                                    const std::string& replacement, bool every_match);

// temporal.cc
StatusOr<BoundPtr> MakeTemporalArithmetic(Arithmetic op, BoundPtr left, BoundPtr right);
// The time that clocks in the timestamp's zone show, or the moment when clocks in `zone` show it.
StatusOr<BoundPtr> MakeLocalTime(BoundPtr timestamp);
enum class ClockChange {
  kStrict,  // A time that clocks show twice is the later moment. One that they skip is an error.
  kFirstMoment,  // The first moment at which clocks show that time, or a later one.
};
StatusOr<BoundPtr> MakeZonedTime(BoundPtr timestamp, const std::string& zone,
                                 ClockChange change = ClockChange::kStrict);
StatusOr<BoundPtr> MakeAtTimeZone(BoundPtr value, const std::string& zone);
StatusOr<BoundPtr> MakeExtract(std::string_view part, BoundPtr value);
StatusOr<BoundPtr> MakeDateTrunc(std::string_view part, BoundPtr value);
// How many times a new `part` begins after `start`, up to and with `end`.
StatusOr<BoundPtr> MakeDateDiff(std::string_view part, BoundPtr start, BoundPtr end);

// functions.cc: any scalar function or operator, by its lower-case name.
StatusOr<BoundPtr> MakeFunctionCall(const std::string& name, Args args);
StatusOr<BoundPtr> MakeFieldAccess(BoundPtr value, std::string_view field);
bool IsScalarFunction(const std::string& name);
std::vector<std::string> ScalarFunctionNames();

// Each row's place in an ordered input, as bytes that sort in that order.
BoundPtr MakeRowPosition();

// For hand-written kernels: passes on Compute's work to a function of plain arrays.
using ArrayFunction =
    std::function<StatusOr<ArrayPtr>(const std::vector<ArrayPtr>& args, const Rows& rows)>;
BoundPtr MakeArrayCall(TypePtr type, Args args, BoundExpr::Traits traits, ArrayFunction function);

}  // namespace tandem::acero_lite
