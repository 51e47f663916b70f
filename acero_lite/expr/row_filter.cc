#include "tandem/acero_lite/expr/row_filter.h"

#include <optional>

#include "tandem/acero_lite/data/gather.h"
#include "tandem/acero_lite/expr/operators.h"

namespace tandem::acero_lite {

// Keeps a long run of terms on one column from nesting without end.
constexpr std::int64_t kMaxMergedSize = 64;

RowFilter::RowFilter(std::vector<BoundPtr> terms, Layout input,
                     const std::vector<ColumnId>& outputs)
    : input_(std::move(input)), last_use_(input_.size()) {
  for (BoundPtr& term : terms) {
    // Neighbours on one column become one test, which a dictionary then answers in one look-up.
    if (!terms_.empty() && term->columns().size() == 1 &&
        term->columns() == terms_.back()->columns() && !term->traits().may_fail &&
        terms_.back()->tree_size() < kMaxMergedSize) {
      terms_.back() = MakeAnd({terms_.back(), term}).value();
    } else {
      terms_.push_back(std::move(term));
    }
    for (const ColumnId id : terms_.back()->columns())
      last_use_[input_.IndexOf(id)] = static_cast<int>(terms_.size()) - 1;
  }
  for (const ColumnId id : outputs)
    last_use_[outputs_.emplace_back(input_.IndexOf(id))] = static_cast<int>(terms_.size());
}

StatusOr<Batch> RowFilter::Apply(std::int64_t rows, const Position& position, Fetch fetch,
                                 Pool* pool) const {
  Batch live{.columns = std::vector<Column>(input_.size()), .rows = rows, .position = position};
  std::optional<PodVector<std::int32_t>> selection;
  const auto require = [&](int index) -> Status {
    if (live.columns[index].data() != nullptr) return absl::OkStatus();
    TANDEM_ASSIGN_OR_RETURN(live.columns[index], fetch(index, selection ? &*selection : nullptr));
    return absl::OkStatus();
  };

  for (int step = 0; step < std::ssize(terms_); ++step) {
    for (const ColumnId id : terms_[step]->columns())
      TANDEM_RETURN_IF_ERROR(require(input_.IndexOf(id)));
    TANDEM_ASSIGN_OR_RETURN(const Column verdicts, terms_[step]->Evaluate({live, input_, pool}));
    PodVector<std::int32_t> kept = TrueRows(verdicts, pool);
    if (kept.size() == live.rows) continue;
    if (kept.empty()) return Batch{.position = position};
    for (int index = 0; index < input_.size(); ++index) {
      Column& column = live.columns[index];
      if (column.data() == nullptr || last_use_[index] <= step) continue;
      TANDEM_ASSIGN_OR_RETURN(column, Take(column, kept, pool));
    }
    live.rows = kept.size();
    if (selection) {
      for (std::int32_t& row : kept) row = (*selection)[row];
    }
    selection = std::move(kept);
  }

  for (const int index : outputs_) TANDEM_RETURN_IF_ERROR(require(index));
  return Batch{live.Pick(outputs_), live.rows, position};
}

}  // namespace tandem::acero_lite
