#include <algorithm>
#include <cstring>

#include "arrow/array/array_base.h"
#include "arrow/array/util.h"
#include "arrow/compute/exec.h"
#include "arrow/compute/expression.h"
#include "arrow/compute/function_options.h"
#include "arrow/datum.h"

#include "tandem/acero_lite/data/exchange.h"
#include "tandem/acero_lite/expr/operators.h"
#include "tandem/acero_lite/expr/type_names.h"

namespace tandem::acero_lite {
namespace {

namespace cp = arrow::compute;

class KernelCall final : public BoundExpr {
 public:
  // `call` has its kernel chosen and initialised. Its field i is `inputs[i]`.
  KernelCall(cp::Expression call, Args args, Args inputs, Traits traits)
      : BoundExpr(WorkingType(call.type()->GetSharedPtr()), std::move(args), traits),
        call_(std::move(call)),
        inputs_(std::move(inputs)) {}

 private:
  StatusOr<Column> Compute(const Rows& rows) const override {
    if (rows.size() == 0) return Column::Nulls(type(), 0, rows.pool);
    cp::ExecBatch batch({}, rows.size());
    for (const BoundPtr& input : inputs_) {
      TANDEM_ASSIGN_OR_RETURN(batch.values.emplace_back(), input->EvaluatePlain(rows));
    }
    cp::ExecContext context(rows.pool);
    TANDEM_ASSIGN_OR_RETURN(const arrow::Datum result,
                            cp::ExecuteScalarExpression(call_, batch, &context));
    if (result.is_scalar() && !inputs_.empty()) {  // Arrow takes a column of type null as a scalar.
      TANDEM_ASSIGN_OR_RETURN(const auto repeated,
                              arrow::MakeArrayFromScalar(*result.scalar(), rows.size(), rows.pool));
      return ImportColumn(repeated->data(), rows.pool);
    }
    if (!result.is_array()) return UsageError(call_.ToString(), " needs an argument");
    return ImportColumn(result.array(), rows.pool);
  }

  cp::Expression call_;
  Args inputs_;
};

class ArrayCall final : public BoundExpr {
 public:
  ArrayCall(TypePtr type, Args args, Traits traits, ArrayFunction function)
      : BoundExpr(std::move(type), std::move(args), traits), function_(std::move(function)) {}

 private:
  StatusOr<Column> Compute(const Rows& rows) const override {
    std::vector<ArrayPtr> arrays;
    for (const BoundPtr& arg : args()) {
      TANDEM_ASSIGN_OR_RETURN(arrays.emplace_back(), arg->EvaluatePlain(rows));
    }
    return function_(arrays, rows);
  }

  ArrayFunction function_;
};

}  // namespace

StatusOr<BoundPtr> MakeKernelCall(const std::string& name, Args args, KernelOptions options,
                                  BoundExpr::Traits traits) {
  // Constants go in as scalars, but one argument must be an array for the result to be one.
  const bool all_constant = std::ranges::all_of(args, &BoundExpr::constant);
  std::vector<cp::Expression> operands;
  arrow::FieldVector fields;
  Args inputs;
  std::string types;
  for (BoundPtr& arg : args) {
    TANDEM_ASSIGN_OR_RETURN(arg, Settle(arg));
    absl::StrAppend(&types, types.empty() ? "" : ", ", TypeName(*arg->type()));
    if (arg->constant() != nullptr && !(all_constant && operands.empty())) {
      operands.push_back(cp::literal(arg->constant()->scalar()));
      continue;
    }
    operands.push_back(cp::field_ref(static_cast<int>(inputs.size())));
    fields.push_back(arrow::field("", arg->type()));
    inputs.push_back(arg);
  }
  arrow::Result<cp::Expression> call =
      cp::call(name, std::move(operands), std::move(options)).Bind(arrow::Schema(fields));
  if (!call.ok()) {
    if (call.status().IsNotImplemented()) return UsageError("it does not apply to (", types, ")");
    return UsageError(call.status().message());
  }
  return Fold(
      std::make_shared<KernelCall>(*std::move(call), std::move(args), std::move(inputs), traits));
}

BoundPtr MakeArrayCall(TypePtr type, Args args, BoundExpr::Traits traits, ArrayFunction function) {
  return Fold(
      std::make_shared<ArrayCall>(std::move(type), std::move(args), traits, std::move(function)));
}

BoundPtr MakeRowPosition() {
  const auto number = [](const std::vector<ArrayPtr>&, const Rows& rows) -> StatusOr<ArrayPtr> {
    struct BigEndian {
      std::uint64_t unit;
      std::uint32_t part;
      std::uint32_t row;
    };
    const Position& position = rows.batch.position;
    PodVector<BigEndian> positions(rows.pool, rows.size());
    for (std::uint32_t row = 0; row < rows.size(); ++row) {
      positions[row] = {__builtin_bswap64(position.unit), __builtin_bswap32(position.part),
                        __builtin_bswap32(row)};
    }
    return MakeFlat(arrow::fixed_size_binary(sizeof(BigEndian)), std::move(positions));
  };
  return MakeArrayCall(arrow::fixed_size_binary(16), {}, {.varies = true}, number);
}

}  // namespace tandem::acero_lite
