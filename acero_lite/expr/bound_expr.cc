#include "tandem/acero_lite/expr/bound_expr.h"

#include <algorithm>
#include <array>

#include "arrow/array/array_base.h"
#include "arrow/array/util.h"
#include "arrow/scalar.h"
#include "arrow/util/bit_util.h"

#include "tandem/acero_lite/data/exchange.h"
#include "tandem/acero_lite/data/gather.h"
#include "tandem/acero_lite/data/simd.h"

namespace tandem::acero_lite {
namespace {

class ColumnRef final : public BoundExpr {
 public:
  ColumnRef(ColumnId id, TypePtr type) : BoundExpr(std::move(type), {}, {}, id) {}
  std::optional<ColumnId> column() const override { return columns()[0]; }

 private:
  StatusOr<Column> Compute(const Rows& rows) const override { return rows[columns()[0]]; }
};

bool BitAt(const arrow::ArrayData& booleans, std::int64_t row) {
  return arrow::bit_util::GetBit(booleans.buffers[1]->data(), booleans.offset + row);
}

}  // namespace

// Both are null if some value raised an error: the rows at hand may not include it.
struct BoundExpr::DictionaryResults {
  ArrayPtr values;           // One per code and, if asked for, a last one for null.
  DictionaryPtr dictionary;  // The same, if the column's codes and nulls can stand as they are.
};

BoundExpr::BoundExpr(TypePtr type, std::vector<BoundPtr> args, Traits traits,
                     std::optional<ColumnId> column)
    : type_(std::move(type)), args_(std::move(args)), traits_(traits) {
  if (column) columns_.push_back(*column);
  for (const BoundPtr& arg : args_) {
    columns_.insert(columns_.end(), arg->columns_.begin(), arg->columns_.end());
    traits_.may_fail |= arg->traits_.may_fail;
    traits_.varies |= arg->traits_.varies;
    tree_size_ += arg->tree_size_;
  }
  std::ranges::sort(columns_);
  columns_.erase(std::ranges::unique(columns_).begin(), columns_.end());
}

BoundExpr::DictionaryResults BoundExpr::EvaluateOnDictionary(const Dictionary& dictionary,
                                                             bool with_null, Pool* pool) const {
  const auto evaluate = [&]() -> StatusOr<ArrayPtr> {
    Batch input{.columns = {dictionary.values()}, .rows = dictionary.size()};
    if (with_null) {
      TANDEM_ASSIGN_OR_RETURN(const Column null, Column::Nulls(dictionary.values()->type, 1, pool));
      TANDEM_ASSIGN_OR_RETURN(input, Concatenate(std::array{input, Batch{{null}, 1}}, pool));
    }
    return EvaluatePlain({input, Layout(columns_), pool});
  };
  DictionaryResults results{.values = evaluate().value_or(nullptr)};
  if (results.values == nullptr) return results;
  ArrayPtr of_codes = results.values->Slice(0, dictionary.size());
  if (of_codes->GetNullCount() == 0 && (!with_null || results.values->IsNull(dictionary.size()))) {
    results.dictionary =
        std::make_shared<Dictionary>(std::move(of_codes), dictionary.rows_served());
  }
  return results;
}

StatusOr<Column> BoundExpr::Evaluate(const Rows& rows) const {
  if (columns_.size() != 1 || args_.empty() || traits_.varies) return Compute(rows);
  const Column& input = rows[columns_[0]];
  if (!input.coded() || 2 * input.dictionary()->size() > input.dictionary()->rows_served()) {
    return Compute(rows);
  }
  const Dictionary& dictionary = *input.dictionary();
  const Validity valid = input.validity();
  const auto& results = dictionary.Memo<DictionaryResults>(
      valid.all() ? memo_key_ : memo_key_with_null_,
      [&] { return EvaluateOnDictionary(dictionary, !valid.all(), rows.pool); });
  if (results.dictionary != nullptr) return Column(input.data(), results.dictionary);
  if (results.values == nullptr) return Compute(rows);
  return Take(results.values, CodesWithNull(input, rows.pool), rows.pool);
}

StatusOr<ArrayPtr> BoundExpr::EvaluatePlain(const Rows& rows) const {
  TANDEM_ASSIGN_OR_RETURN(const Column column, Evaluate(rows));
  return Flatten(column, rows.pool);
}

Constant::Constant(ArrayPtr value, bool flexible)
    : BoundExpr(value->type, {}, {}), value_(std::move(value)), flexible_(flexible) {
  if (value_->IsNull(0)) return;
  repeated_ = std::make_shared<Dictionary>(value_, std::numeric_limits<std::int32_t>::max());
}

ScalarPtr Constant::scalar() const { return arrow::MakeArray(value_)->GetScalar(0).ValueOrDie(); }

Outcomes Constant::Possible(FactsOf /*facts*/) const {
  if (is_null()) return {false, false};
  return {BitAt(*value_, 0), !BitAt(*value_, 0)};
}

StatusOr<Column> Constant::Compute(const Rows& rows) const {
  if (is_null()) return Column::Nulls(type(), rows.size(), rows.pool);
  return Column::Repeat(repeated_, rows.size(), rows.pool);
}

BoundPtr MakeColumnRef(ColumnId id, TypePtr type) {
  return std::make_shared<ColumnRef>(id, std::move(type));
}

StatusOr<BoundPtr> MakeConstant(const ScalarPtr& value, bool flexible) {
  Pool* pool = arrow::default_memory_pool();
  TANDEM_ASSIGN_OR_RETURN(const auto array, arrow::MakeArrayFromScalar(*value, 1, pool));
  TANDEM_ASSIGN_OR_RETURN(const Column column, ImportColumn(array->data(), pool));
  TANDEM_ASSIGN_OR_RETURN(ArrayPtr plain, Flatten(column, pool));
  return std::make_shared<Constant>(std::move(plain), flexible);
}

BoundPtr MakeInteger(std::int64_t value) {
  return std::make_shared<Constant>(
      MakeFlat(arrow::int64(), PodVector<std::int64_t>(arrow::default_memory_pool(), 1, value)));
}

StatusOr<BoundPtr> MakeNull(const TypePtr& type) {
  TANDEM_ASSIGN_OR_RETURN(const Column null, Column::Nulls(type, 1, arrow::default_memory_pool()));
  return std::make_shared<Constant>(null.data());
}

StatusOr<ArrayPtr> EvaluateConstant(const BoundExpr& expr) {
  return expr.EvaluatePlain({Batch{.rows = 1}, Layout(), arrow::default_memory_pool()});
}

BoundPtr Fold(BoundPtr expr) {
  const auto is_constant = [](const BoundPtr& arg) { return arg->constant() != nullptr; };
  if (expr->traits().varies || !std::ranges::all_of(expr->args(), is_constant)) return expr;
  StatusOr<ArrayPtr> value = EvaluateConstant(*expr);
  return value.ok() ? std::make_shared<Constant>(*std::move(value)) : expr;
}

PodVector<std::int32_t> TrueRows(const Column& column, Pool* pool) {
  const std::int64_t count = column.rows();
  PodVector<std::int32_t> rows(pool);
  if (count == 0) return rows;
  if (column.coded()) {
    static const std::uint64_t kVerdictsKey = Dictionary::NewMemoKey();
    const Dictionary& dictionary = *column.dictionary();
    const auto& verdicts = dictionary.Memo<std::vector<std::int32_t>>(kVerdictsKey, [&] {
      std::vector<std::int32_t> made(dictionary.size());
      for (std::int64_t i = 0; i < dictionary.size(); ++i)
        made[i] = BitAt(*dictionary.values(), i) ? -1 : 0;
      return made;
    });
    rows.resize(simd::SelectByVerdict(column.codes(), count, verdicts.data(), rows.Extend(count)));
  } else {
    rows = SetBits(*column.data()->buffers[1], column.data()->offset, count, pool);
  }
  if (const Validity valid = column.validity(); !valid.all()) {
    std::int64_t kept = 0;
    for (const std::int32_t row : rows) {
      rows[kept] = row;
      kept += static_cast<int>(valid[row]);
    }
    rows.resize(kept);
  }
  return rows;
}

}  // namespace tandem::acero_lite
