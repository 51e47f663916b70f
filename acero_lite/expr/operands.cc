#include "tandem/acero_lite/expr/operands.h"

namespace tandem::acero_lite {

StatusOr<Operands> Operands::Evaluate(const BoundExpr& expr, const Rows& rows) {
  const BoundExpr& left = *expr.args()[0];
  const BoundExpr& right = *expr.args()[1];
  const auto repeats = [](const BoundExpr& arg) {
    return arg.constant() != nullptr && !arg.constant()->is_null();
  };
  Operands operands;
  operands.left_repeats_ = repeats(left);
  operands.right_repeats_ = repeats(right) && !repeats(left);
  TANDEM_ASSIGN_OR_RETURN(
      operands.left_, operands.left_repeats_ ? left.constant()->value() : left.EvaluatePlain(rows));
  TANDEM_ASSIGN_OR_RETURN(operands.right_, operands.right_repeats_ ? right.constant()->value()
                                                                   : right.EvaluatePlain(rows));
  return operands;
}

BufferPtr Operands::ResultValidity(const Rows& rows) const {
  const Validity a(*left_);
  const Validity b(*right_);
  if (a.all() || b.all()) return ValidityBitmap(a.all() ? *right_ : *left_, rows.pool);
  return MakeBitmap(rows.size(), rows.pool, [&](std::int64_t row) { return a[row] && b[row]; });
}

}  // namespace tandem::acero_lite
