// Aggregates rows by key. Its state is a batch of the keys, then each aggregate's state columns.
//
// Threading: belongs to one thread at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "tandem/acero_lite/compute/accumulator.h"
#include "tandem/acero_lite/compute/group_index.h"

namespace tandem::acero_lite {

struct GroupSpec {
  std::vector<TypePtr> key_types;  // The keys are the input's first columns.
  std::vector<AggregateSpec> aggregates;
};

class GroupTable {
 public:
  // `spec` must outlive the table.
  GroupTable(const GroupSpec& spec, const HashOptions& options);

  Status Add(const Batch& input);
  Status Merge(const Batch& state);

  // With no keys there is one group, even before any row.
  std::int64_t groups() const { return index_ ? index_->size() : 1; }
  std::int64_t bytes() const;

  // The state a batch at a time, then nothing. Ends the table's other uses.
  StatusOr<std::optional<Batch>> NextState(int max_rows);
  StatusOr<std::vector<Batch>> AllStates();

 private:
  StatusOr<Grouping> Group(const Batch& batch);

  const GroupSpec& spec_;
  std::optional<GroupIndex> index_;
  std::vector<std::unique_ptr<Accumulator>> accumulators_;
  std::vector<std::size_t> state_widths_;
  PodVector<std::uint32_t> ids_;

  std::optional<std::vector<Batch>> keys_left_;  // In reverse order.
  std::int64_t row_bytes_ = 0;
  std::int64_t exported_ = 0;
};

}  // namespace tandem::acero_lite
