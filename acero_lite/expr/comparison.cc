// Predicates that can also be judged from a column's bounds.

#include <algorithm>
#include <array>
#include <functional>

#include "absl/container/flat_hash_set.h"
#include "arrow/array/array_base.h"
#include "arrow/array/util.h"
#include "arrow/compute/api_scalar.h"

#include "tandem/acero_lite/data/gather.h"
#include "tandem/acero_lite/data/keys.h"
#include "tandem/acero_lite/data/simd.h"
#include "tandem/acero_lite/expr/operands.h"
#include "tandem/acero_lite/expr/operators.h"

namespace tandem::acero_lite {
namespace {

namespace cp = arrow::compute;

using Judge = std::function<Outcomes(const ColumnFacts&)>;

class JudgedPredicate final : public BoundExpr {
 public:
  JudgedPredicate(BoundPtr predicate, Judge judge)
      : BoundExpr(arrow::boolean(), {std::move(predicate)}, {}), judge_(std::move(judge)) {}

  Outcomes Possible(FactsOf facts) const override { return judge_(facts(columns()[0])); }

 private:
  StatusOr<Column> Compute(const Rows& rows) const override { return args()[0]->Evaluate(rows); }

  Judge judge_;
};

// `judge` applies only if `subject` is a column as it stands.
StatusOr<BoundPtr> Judged(StatusOr<BoundPtr> predicate, const BoundExpr& subject, Judge judge) {
  if (!predicate.ok() || !subject.column()) return predicate;
  return std::make_shared<JudgedPredicate>(*std::move(predicate), std::move(judge));
}

// For `column op value`.
Outcomes JudgeComparison(Comparison op, const std::optional<Ordinal>& value,
                         const ColumnFacts& facts) {
  if (!facts.may_be_value) return {false, false};
  if (!value) return {};
  const bool below = !facts.min || *facts.min < *value;
  const bool above = !facts.max || *facts.max > *value;
  const bool equal = (!facts.min || *facts.min <= *value) && (!facts.max || *facts.max >= *value);
  const bool unordered = std::holds_alternative<double>(*value);  // Bounds say nothing of NaN.
  switch (op) {
    case Comparison::kEqual:
      return {equal, below || above || unordered};
    case Comparison::kNotEqual:
      return {below || above || unordered, equal};
    case Comparison::kLess:
      return {below, equal || above || unordered};
    case Comparison::kLessOrEqual:
      return {below || equal, above || unordered};
    case Comparison::kGreater:
      return {above, equal || below || unordered};
    default:
      return {above || equal, below || unordered};
  }
}

Comparison Mirrored(Comparison op) {
  constexpr std::array kMirrors = {Comparison::kEqual,   Comparison::kNotEqual,
                                   Comparison::kGreater, Comparison::kGreaterOrEqual,
                                   Comparison::kLess,    Comparison::kLessOrEqual};
  return kMirrors[static_cast<int>(op)];
}

// Calling Arrow's kernel takes longer than comparing a small batch or a dictionary does.
template <class T, class Test>
class FlatComparison final : public BoundExpr {
 public:
  explicit FlatComparison(Args args) : BoundExpr(arrow::boolean(), std::move(args), {}) {}

 private:
  StatusOr<Column> Compute(const Rows& rows) const override {
    TANDEM_ASSIGN_OR_RETURN(const Operands operands, Operands::Evaluate(*this, rows));
    PodVector<char> verdicts(rows.pool, rows.size());
    operands.Visit<T>([out = verdicts.data(), count = rows.size()](auto a, auto b) {
      char* __restrict const verdict = out;
      for (std::int64_t row = 0, end = count; row < end; ++row)
        verdict[row] = Test()(a[row], b[row]);
    });
    PodVector<std::uint64_t> bits(rows.pool, (rows.size() + 63) / 64);
    verdicts.resize(64 * bits.size(), 0);
    simd::FindBytes(verdicts.data(), bits.size(), 1, bits.data());
    return Column(arrow::ArrayData::Make(
        type(), rows.size(), {operands.ResultValidity(rows), std::move(bits).Finish()}));
  }
};

template <class T>
BoundPtr CompareAs(Comparison op, Args args) {
  if (op == Comparison::kGreater || op == Comparison::kGreaterOrEqual) {
    std::swap(args[0], args[1]);
    op = Mirrored(op);
  }
  switch (op) {
    case Comparison::kEqual:
      return Fold(std::make_shared<FlatComparison<T, std::equal_to<>>>(std::move(args)));
    case Comparison::kNotEqual:
      return Fold(std::make_shared<FlatComparison<T, std::not_equal_to<>>>(std::move(args)));
    case Comparison::kLess:
      return Fold(std::make_shared<FlatComparison<T, std::less<>>>(std::move(args)));
    default:
      return Fold(std::make_shared<FlatComparison<T, std::less_equal<>>>(std::move(args)));
  }
}

// Both arguments have the same type.
StatusOr<BoundPtr> Compare(Comparison op, const Args& args) {
  constexpr std::array kKernels = {"equal",      "not_equal", "less",
                                   "less_equal", "greater",   "greater_equal"};
  const arrow::DataType& type = *args[0]->type();
  if (type.id() == arrow::Type::DOUBLE) return CompareAs<double>(op, args);
  if (IsDecimal(type)) return CompareAs<Int128>(op, args);
  if (arrow::is_signed_integer(type.id()) || IsPointInTime(type)) {
    if (FlatWidth(type) == 4) return CompareAs<std::int32_t>(op, args);
    if (FlatWidth(type) == 8) return CompareAs<std::int64_t>(op, args);
  }
  return MakeKernelCall(kKernels[static_cast<int>(op)], args, nullptr, {});
}

// Arrow's hash set takes several times as long over keys that fit a word.
BoundPtr MakeWordLookup(const BoundPtr& value, const arrow::ArrayData& members) {
  std::vector<std::uint64_t> listed(members.length);
  ToWords(members, listed.data());
  auto find = [set = absl::flat_hash_set<std::uint64_t>(listed.begin(), listed.end())](
                  const std::vector<ArrayPtr>& args, const Rows& rows) -> StatusOr<ArrayPtr> {
    PodVector<std::uint64_t> words(rows.pool, rows.size());
    ToWords(*args[0], words.data());
    BufferPtr found = MakeBitmap(rows.size(), rows.pool,
                                 [&](std::int64_t row) { return set.contains(words[row]); });
    return arrow::ArrayData::Make(arrow::boolean(), rows.size(),
                                  {ValidityBitmap(*args[0], rows.pool), std::move(found)});
  };
  return MakeArrayCall(arrow::boolean(), {value}, {}, std::move(find));
}

// One look-up in a hash set, for choices that are all constants and none null.
StatusOr<BoundPtr> MakeSetLookup(const BoundPtr& value, std::span<const BoundPtr> choices) {
  std::vector<Batch> members;
  std::vector<std::optional<Ordinal>> ordinals;
  for (const BoundPtr& choice : choices) {
    members.push_back({{choice->constant()->value()}, 1});
    ordinals.push_back(OrdinalOf(*choice->constant()->value(), 0));
  }
  TANDEM_ASSIGN_OR_RETURN(const Batch set, Concatenate(members, arrow::default_memory_pool()));
  auto options = std::make_shared<cp::SetLookupOptions>(set.columns[0].data(),
                                                        cp::SetLookupOptions::EMIT_NULL);
  StatusOr<BoundPtr> lookup = WordBytes(*value->type()) != 0
                                  ? MakeWordLookup(value, *set.columns[0].data())
                                  : MakeKernelCall("is_in", {value}, std::move(options), {});
  return Judged(std::move(lookup), *value, [ordinals](const ColumnFacts& facts) {
    Outcomes outcomes{false, true};
    for (const std::optional<Ordinal>& ordinal : ordinals) {
      const Outcomes one = JudgeComparison(Comparison::kEqual, ordinal, facts);
      outcomes = {outcomes.may_be_true || one.may_be_true,
                  outcomes.may_be_false && one.may_be_false};
    }
    return outcomes;
  });
}

}  // namespace

StatusOr<BoundPtr> MakeComparison(Comparison op, BoundPtr left, BoundPtr right) {
  if (left->constant() != nullptr && right->constant() == nullptr) {
    std::swap(left, right);
    op = Mirrored(op);
  }
  Args args = {std::move(left), std::move(right)};
  TANDEM_RETURN_IF_ERROR(Unify(args));
  if (args[0]->type()->id() == arrow::Type::NA) return MakeNull(arrow::boolean());
  if (args[0]->type()->id() == arrow::Type::BOOL && op > Comparison::kNotEqual) {
    for (BoundPtr& arg : args) {  // Arrow does not order booleans.
      TANDEM_ASSIGN_OR_RETURN(arg, MakeCast(arg, arrow::uint8()));
    }
  }
  StatusOr<BoundPtr> compared = Compare(op, args);
  if (args[1]->constant() == nullptr) return compared;
  return Judged(std::move(compared), *args[0],
                std::bind_front(JudgeComparison, op, OrdinalOf(*args[1]->constant()->value(), 0)));
}

StatusOr<BoundPtr> MakeIn(Args value_and_choices) {
  // As doubles, large integers would match their neighbours.
  for (BoundPtr& choice : value_and_choices) {
    if (arrow::is_integer(value_and_choices[0]->type()->id()) && choice->constant() != nullptr &&
        choice->constant()->flexible())
      choice = std::make_shared<Constant>(choice->constant()->value());
  }
  TANDEM_RETURN_IF_ERROR(Unify(value_and_choices));
  const BoundPtr& value = value_and_choices[0];
  const auto is_hashable = [many = value_and_choices.size() > 3](const Constant* choice) {
    // NaN, which has no Ordinal, equals nothing, yet a hash set would find it.
    return many && choice != nullptr && !choice->is_null() &&
           (!IsFloating(*choice->type()) || OrdinalOf(*choice->value(), 0));
  };
  Args members;
  Args terms;
  for (const BoundPtr& choice : std::span(value_and_choices).subspan(1)) {
    if (is_hashable(choice->constant())) {
      members.push_back(choice);
    } else {
      TANDEM_ASSIGN_OR_RETURN(terms.emplace_back(),
                              MakeComparison(Comparison::kEqual, value, choice));
    }
  }
  if (!members.empty()) {
    TANDEM_ASSIGN_OR_RETURN(terms.emplace_back(), MakeSetLookup(value, members));
  }
  return MakeOr(std::move(terms));
}

StatusOr<BoundPtr> MakeIsNull(BoundPtr value) {
  return Judged(
      MakeKernelCall("is_null", {value}, nullptr, {}), *value,
      [](const ColumnFacts& facts) { return Outcomes{facts.may_be_null, facts.may_be_value}; });
}

}  // namespace tandem::acero_lite
