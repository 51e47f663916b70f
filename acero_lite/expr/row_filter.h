// Applies a conjunction one term at a time, so that each term, and each column that it is the first
// to need, costs only as much as the rows that survived the terms before.
//
// Threading: immutable.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"

#include "tandem/acero_lite/expr/bound_expr.h"

namespace tandem::acero_lite {

// The ascending indices of a batch's surviving rows, or null for all of them.
using Selection = const PodVector<std::int32_t>*;

class RowFilter {
 public:
  // Gives input column `index` at the selected rows. Called at most once per column and batch.
  using Fetch = absl::FunctionRef<StatusOr<Column>(int index, Selection selection)>;

  // The result has the columns `outputs`, which like those of `terms` are among `input`'s.
  RowFilter(std::vector<BoundPtr> terms, Layout input, const std::vector<ColumnId>& outputs);

  // If no row survives, the result has no columns either, and some may not have been fetched.
  StatusOr<Batch> Apply(std::int64_t rows, const Position& position, Fetch fetch, Pool* pool) const;

 private:
  std::vector<BoundPtr> terms_;
  Layout input_;
  std::vector<int> outputs_;
  std::vector<int> last_use_;  // Per input column, the index of a term, or one past for an output.
};

}  // namespace tandem::acero_lite
