// AND, OR, NOT, COALESCE and CASE.

#include <algorithm>
#include <limits>
#include <numeric>

#include "arrow/compute/exec.h"
#include "arrow/datum.h"
#include "arrow/util/bit_util.h"
#include "arrow/util/bitmap_ops.h"

#include "tandem/acero_lite/data/gatherer.h"
#include "tandem/acero_lite/expr/operators.h"

namespace tandem::acero_lite {
namespace {

StatusOr<ArrayPtr> CallKernel(const char* name, const std::vector<arrow::Datum>& args, Pool* pool) {
  arrow::compute::ExecContext context(pool);
  TANDEM_ASSIGN_OR_RETURN(const arrow::Datum result,
                          arrow::compute::CallFunction(name, args, &context));
  return result.array();
}

bool Is(bool wanted, const arrow::ArrayData& booleans, std::int64_t row) {
  return booleans.IsValid(row) &&
         arrow::bit_util::GetBit(booleans.buffers[1]->data(), booleans.offset + row) == wanted;
}

// Gives one value for each of the `chosen` rows.
StatusOr<Column> EvaluateAt(const BoundExpr& expr, const Rows& rows, RowIndices chosen) {
  Batch subset{.rows = std::ssize(chosen), .position = rows.batch.position};
  for (const ColumnId id : expr.columns()) {
    TANDEM_ASSIGN_OR_RETURN(subset.columns.emplace_back(), Take(rows[id], chosen, rows.pool));
  }
  return expr.Evaluate({subset, Layout(expr.columns()), rows.pool});
}

// Evaluates `expr` for at least the rows that `matters(row)`. If it can fail, for those alone.
StatusOr<ArrayPtr> EvaluateWhere(const BoundExpr& expr, const Rows& rows,
                                 absl::FunctionRef<bool(std::int64_t)> matters) {
  if (!expr.traits().may_fail) return expr.EvaluatePlain(rows);
  PodVector<std::int32_t> chosen(rows.pool);
  PodVector<std::int32_t> places(rows.pool, rows.size(), 0);
  BufferPtr validity = MakeBitmap(rows.size(), rows.pool, [&](std::int64_t row) {
    if (!matters(row)) return false;
    places[row] = static_cast<std::int32_t>(chosen.size());
    chosen.push_back(static_cast<std::int32_t>(row));
    return true;
  });
  if (chosen.size() == rows.size()) return expr.EvaluatePlain(rows);
  TANDEM_ASSIGN_OR_RETURN(const Column some, EvaluateAt(expr, rows, chosen));
  TANDEM_ASSIGN_OR_RETURN(const ArrayPtr values, Flatten(some, rows.pool));
  return TakeOrNull(values, MakeFlat(arrow::int32(), std::move(places), std::move(validity)),
                    rows.pool);
}

// Combines its arguments from left to right, until a row's result is settled.
class Chain final : public BoundExpr {
 public:
  enum class Kind { kAnd, kOr, kCoalesce };

  Chain(Kind kind, const Args& args) : BoundExpr(args[0]->type(), args, {}), kind_(kind) {}

  Kind kind() const { return kind_; }

  Outcomes Possible(FactsOf facts) const override {
    if (kind_ == Kind::kCoalesce) return {};
    Outcomes all{true, true};
    Outcomes any{false, false};
    for (const BoundPtr& arg : args()) {
      const Outcomes one = arg->Possible(facts);
      all = {all.may_be_true && one.may_be_true, all.may_be_false && one.may_be_false};
      any = {any.may_be_true || one.may_be_true, any.may_be_false || one.may_be_false};
    }
    return kind_ == Kind::kAnd ? Outcomes{all.may_be_true, any.may_be_false}
                               : Outcomes{any.may_be_true, all.may_be_false};
  }

 private:
  StatusOr<Column> Compute(const Rows& rows) const override {
    TANDEM_ASSIGN_OR_RETURN(ArrayPtr result, args()[0]->EvaluatePlain(rows));
    const auto is_open = [&](std::int64_t row) {
      return kind_ == Kind::kCoalesce ? result->IsNull(row) : !Is(kind_ == Kind::kOr, *result, row);
    };
    for (const BoundPtr& arg : std::span(args()).subspan(1)) {
      TANDEM_ASSIGN_OR_RETURN(const ArrayPtr next, EvaluateWhere(*arg, rows, is_open));
      TANDEM_ASSIGN_OR_RETURN(result, Combine(result, next, rows.pool));
    }
    return Column(std::move(result));
  }

  StatusOr<ArrayPtr> Combine(const ArrayPtr& a, const ArrayPtr& b, Pool* pool) const {
    if (kind_ == Kind::kCoalesce) return CallKernel("coalesce", {a, b}, pool);
    if (!Validity(*a).all() || !Validity(*b).all() || a->length == 0)
      return CallKernel(kind_ == Kind::kAnd ? "and_kleene" : "or_kleene", {a, b}, pool);
    PodVector<std::uint8_t> bits(pool, (a->length + 7) / 8, 0);
    if (kind_ == Kind::kAnd) {
      arrow::internal::BitmapAnd(a->buffers[1]->data(), a->offset, b->buffers[1]->data(), b->offset,
                                 a->length, 0, bits.data());
    } else {
      arrow::internal::BitmapOr(a->buffers[1]->data(), a->offset, b->buffers[1]->data(), b->offset,
                                a->length, 0, bits.data());
    }
    return arrow::ArrayData::Make(type(), a->length, {nullptr, std::move(bits).Finish()});
  }

  Kind kind_;
};

class Negation final : public BoundExpr {
 public:
  explicit Negation(BoundPtr value) : BoundExpr(arrow::boolean(), {std::move(value)}, {}) {}

  Outcomes Possible(FactsOf facts) const override {
    const Outcomes inner = args()[0]->Possible(facts);
    return {inner.may_be_false, inner.may_be_true};
  }

 private:
  StatusOr<Column> Compute(const Rows& rows) const override {
    TANDEM_ASSIGN_OR_RETURN(const ArrayPtr value, args()[0]->EvaluatePlain(rows));
    return CallKernel("invert", {value}, rows.pool);
  }
};

// Its arguments are pairs of a test and a value, and a last value.
class Case final : public BoundExpr {
 public:
  // `labels` has the values in turn if they are all constants, and the result is then coded.
  Case(const Args& args, DictionaryPtr labels)
      : BoundExpr(args.back()->type(), args, {}), labels_(std::move(labels)) {}

 private:
  static constexpr std::uint32_t kOpen = ~std::uint32_t{0};  // No branch has taken the row yet.

  // Whether evaluating all rows is safe, and likely cheaper than picking out the `wanted` ones.
  static bool SuitsAllRows(const BoundExpr& expr, const Rows& rows, RowIndices wanted) {
    return std::ssize(wanted) == rows.size() ||
           (!expr.traits().may_fail && 4 * std::ssize(wanted) > rows.size());
  }

  static void KeepOpen(PodVector<std::int32_t>& list, const PodVector<RowRef>& picks) {
    std::int64_t kept = 0;
    for (const std::int32_t row : list) {
      list[kept] = row;
      kept += static_cast<int>(picks[row].batch == kOpen);
    }
    list.resize(kept);
  }

  // The `open` rows for which `test` is true.
  static StatusOr<PodVector<std::int32_t>> Passing(const BoundExpr& test, const Rows& rows,
                                                   RowIndices open,
                                                   const PodVector<RowRef>& picks) {
    const bool whole = SuitsAllRows(test, rows, open);
    TANDEM_ASSIGN_OR_RETURN(const Column verdicts,
                            whole ? test.Evaluate(rows) : EvaluateAt(test, rows, open));
    PodVector<std::int32_t> passing = TrueRows(verdicts, rows.pool);
    if (whole) {
      KeepOpen(passing, picks);
    } else {
      for (std::int32_t& row : passing) row = open[row];
    }
    return passing;
  }

  StatusOr<Column> Compute(const Rows& rows) const override {
    PodVector<RowRef> picks(rows.pool, rows.size(), {.batch = kOpen});
    PodVector<std::int32_t> open(rows.pool, rows.size());
    std::iota(open.begin(), open.end(), 0);
    std::vector<Batch> values;
    for (std::uint32_t branch = 0;; ++branch) {
      const std::size_t test = std::size_t{2} * branch;
      const bool last = test + 1 == args().size();
      TANDEM_ASSIGN_OR_RETURN(const PodVector<std::int32_t> chosen,
                              last ? std::exchange(open, PodVector<std::int32_t>(rows.pool))
                                   : Passing(*args()[test], rows, open, picks));
      const BoundExpr& value = *args()[last ? test : test + 1];
      const bool whole = SuitsAllRows(value, rows, chosen);
      for (std::uint32_t i = 0; i < chosen.size(); ++i)
        picks[chosen[i]] = {whole ? static_cast<std::uint32_t>(chosen[i]) : i, branch};
      if (labels_ == nullptr) {
        TANDEM_ASSIGN_OR_RETURN(const Column picked,
                                whole ? value.Evaluate(rows) : EvaluateAt(value, rows, chosen));
        TANDEM_ASSIGN_OR_RETURN(ArrayPtr plain, Flatten(picked, rows.pool));
        values.push_back({{std::move(plain)}, picked.rows()});
      }
      if (!chosen.empty()) KeepOpen(open, picks);
      if (open.empty()) break;
    }
    if (labels_ != nullptr) {
      PodVector<std::uint32_t> codes(rows.pool, rows.size());
      std::ranges::transform(picks, codes.begin(), &RowRef::batch);
      return Column(MakeFlat(arrow::int32(), std::move(codes)), labels_);
    }
    TANDEM_ASSIGN_OR_RETURN(const Gatherer gatherer, Gatherer::Make(values, rows.pool));
    return gatherer.Gather(0, picks);
  }

  DictionaryPtr labels_;
};

// Null unless the values are all constant text.
StatusOr<DictionaryPtr> LabelsOf(const Args& values) {
  std::vector<Batch> labels;
  for (const BoundPtr& value : values) {
    if (value->constant() == nullptr || value->constant()->is_null() || !IsBytes(*value->type()))
      return nullptr;
    labels.push_back({{value->constant()->value()}, 1});
  }
  TANDEM_ASSIGN_OR_RETURN(const Batch joined, Concatenate(labels, arrow::default_memory_pool()));
  return std::make_shared<const Dictionary>(joined.columns[0].data(),
                                            std::numeric_limits<std::int32_t>::max());
}

StatusOr<BoundPtr> MakeConnective(Chain::Kind kind, Args terms) {
  for (BoundPtr& term : terms) {
    TANDEM_ASSIGN_OR_RETURN(term, AsPredicate(term));
  }
  return terms.size() == 1 ? terms[0] : Fold(std::make_shared<Chain>(kind, terms));
}

}  // namespace

StatusOr<BoundPtr> MakeAnd(Args terms) {
  return MakeConnective(Chain::Kind::kAnd, std::move(terms));
}
StatusOr<BoundPtr> MakeOr(Args terms) { return MakeConnective(Chain::Kind::kOr, std::move(terms)); }

BoundPtr ImpliedTest(const BoundPtr& test, const std::set<ColumnId>& columns) {
  if (!test->columns().empty() && std::ranges::includes(columns, test->columns()) &&
      !test->traits().may_fail && !test->traits().varies) {
    return test;
  }
  const auto* chain = dynamic_cast<const Chain*>(test.get());
  if (chain == nullptr || chain->kind() == Chain::Kind::kCoalesce) return nullptr;
  Args terms;
  for (const BoundPtr& arg : chain->args()) {
    BoundPtr term = ImpliedTest(arg, columns);
    if (term == nullptr && chain->kind() == Chain::Kind::kOr) return nullptr;
    if (term != nullptr) terms.push_back(std::move(term));
  }
  return terms.empty() ? nullptr
                       : MakeConnective(chain->kind(), std::move(terms)).value_or(nullptr);
}

StatusOr<BoundPtr> MakeNot(BoundPtr value) {
  TANDEM_ASSIGN_OR_RETURN(value, AsPredicate(std::move(value)));
  return Fold(std::make_shared<Negation>(std::move(value)));
}

StatusOr<BoundPtr> MakeCoalesce(Args values) {
  TANDEM_RETURN_IF_ERROR(Unify(values));
  return Fold(std::make_shared<Chain>(Chain::Kind::kCoalesce, values));
}

StatusOr<BoundPtr> MakeCase(Args branches) {
  if (branches.size() % 2 == 0) {
    TANDEM_ASSIGN_OR_RETURN(branches.emplace_back(), MakeNull(arrow::null()));
  }
  const auto is_value = [&](std::size_t i) { return i % 2 == 1 || i + 1 == branches.size(); };
  Args values;
  for (std::size_t i = 0; i < branches.size(); ++i) {
    if (is_value(i)) values.push_back(branches[i]);
  }
  TANDEM_RETURN_IF_ERROR(Unify(values));
  for (std::size_t i = 0; i < branches.size(); ++i) {
    TANDEM_ASSIGN_OR_RETURN(branches[i], is_value(i) ? values[i / 2] : AsPredicate(branches[i]));
  }
  TANDEM_ASSIGN_OR_RETURN(DictionaryPtr labels, LabelsOf(values));
  return Fold(std::make_shared<Case>(branches, std::move(labels)));
}

}  // namespace tandem::acero_lite
