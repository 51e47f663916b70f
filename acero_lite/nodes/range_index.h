// Narrows a join that has inequalities but no equality. The build rows are sorted by where their
// range starts, so those that a probe row may match lie in one run. The join's condition still
// judges every pair.
//
// Threading: an index is immutable. A probe belongs to one thread at a time.
#pragma once

#include <cstdint>
#include <optional>

#include "tandem/acero_lite/compute/join_table.h"
#include "tandem/acero_lite/nodes/breakers.h"

namespace tandem::acero_lite {

class RangeIndex {
 public:
  // About what it needs per build row, while it sorts them.
  static constexpr std::int64_t kRowBytes = 44;

  // Nothing if the join has no such bounds, or computing them fails: the condition may never reach
  // the row that does. `spec` must outlive the index.
  static std::optional<RangeIndex> Make(const JoinSpec& spec, const JoinTable& table);

 private:
  friend class RangeProbe;

  RangeIndex(const JoinSpec& spec, Pool* pool)
      : spec_(&spec), pool_(pool), entries_(pool), starts_(pool), reaches_(pool) {}

  const JoinSpec* spec_;
  Pool* pool_;
  PodVector<JoinTable::Entry> entries_;
  PodVector<std::uint64_t> starts_;
  PodVector<std::uint64_t> reaches_;  // The furthest end of the rows up to each.
};

// Like JoinProbe.
class RangeProbe {
 public:
  RangeProbe(const RangeIndex& index, const Batch& batch);

  bool done() const { return row_ == runs_.size(); }
  void Next(std::int64_t max_pairs, PodVector<std::int32_t>& rows,
            PodVector<JoinTable::Entry>& entries);

 private:
  struct Run {
    std::int64_t first;
    std::int64_t end;
  };

  const RangeIndex& index_;
  PodVector<Run> runs_;  // By probe row: what is left to pair it with.
  std::int64_t row_ = 0;
};

}  // namespace tandem::acero_lite
