#include "tandem/acero_lite/compute/group_table.h"

#include <algorithm>

namespace tandem::acero_lite {

GroupTable::GroupTable(const GroupSpec& spec, const HashOptions& options)
    : spec_(spec), ids_(options.pool) {
  if (!spec.key_types.empty()) index_.emplace(spec.key_types, options);
  for (const AggregateSpec& aggregate : spec.aggregates) {
    accumulators_.push_back(MakeAccumulator(aggregate, options.pool));
    state_widths_.push_back(aggregate.StateTypes().size());
  }
}

StatusOr<Grouping> GroupTable::Group(const Batch& batch) {
  if (!index_) return Grouping{nullptr, batch.rows, 1};
  ids_.clear();
  TANDEM_RETURN_IF_ERROR(index_->Assign(std::span(batch.columns).first(spec_.key_types.size()),
                                        batch.rows, ids_.Extend(batch.rows)));
  return Grouping{ids_.data(), batch.rows, index_->size()};
}

Status GroupTable::Add(const Batch& input) {
  if (input.rows == 0) return absl::OkStatus();
  TANDEM_ASSIGN_OR_RETURN(const Grouping grouping, Group(input));
  for (std::size_t i = 0; i < accumulators_.size(); ++i) {
    TANDEM_RETURN_IF_ERROR(accumulators_[i]->Add(input.Pick(spec_.aggregates[i].inputs), grouping));
  }
  return absl::OkStatus();
}

Status GroupTable::Merge(const Batch& state) {
  TANDEM_ASSIGN_OR_RETURN(const Grouping grouping, Group(state));
  std::span<const Column> rest = std::span(state.columns).subspan(spec_.key_types.size());
  for (std::size_t i = 0; i < accumulators_.size(); ++i) {
    TANDEM_RETURN_IF_ERROR(accumulators_[i]->Merge(rest.first(state_widths_[i]), grouping));
    rest = rest.subspan(state_widths_[i]);
  }
  return absl::OkStatus();
}

std::int64_t GroupTable::bytes() const {
  std::int64_t bytes = index_ ? index_->bytes() : 0;
  for (const auto& accumulator : accumulators_) bytes += accumulator->bytes();
  return bytes;
}

StatusOr<std::optional<Batch>> GroupTable::NextState(int max_rows) {
  if (!keys_left_) {
    for (const auto& accumulator : accumulators_)
      row_bytes_ += accumulator->bytes() / std::max<std::int64_t>(groups(), 1);
    TANDEM_ASSIGN_OR_RETURN(keys_left_,
                            index_ ? index_->TakeKeys() : std::vector{Batch{.rows = 1}});
    std::ranges::reverse(*keys_left_);
  }
  if (keys_left_->empty()) return std::nullopt;
  Batch& keys = keys_left_->back();
  Batch state =
      keys.Slice(0, std::min<std::int64_t>(keys.rows, RowsPerBatch(row_bytes_, max_rows)));
  if (state.rows == keys.rows) {
    keys_left_->pop_back();
  } else {
    keys = keys.Slice(state.rows, keys.rows - state.rows);
  }
  for (const auto& accumulator : accumulators_) {
    TANDEM_ASSIGN_OR_RETURN(std::vector<Column> columns,
                            accumulator->Export(exported_, state.rows));
    std::ranges::move(columns, std::back_inserter(state.columns));
  }
  exported_ += state.rows;
  return state;
}

StatusOr<std::vector<Batch>> GroupTable::AllStates() {
  std::vector<Batch> states;
  while (true) {
    TANDEM_ASSIGN_OR_RETURN(std::optional<Batch> state, NextState(std::numeric_limits<int>::max()));
    if (!state) return states;
    states.push_back(*std::move(state));
  }
}

}  // namespace tandem::acero_lite
