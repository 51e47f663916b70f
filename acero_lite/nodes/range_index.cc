#include "tandem/acero_lite/nodes/range_index.h"

#include <algorithm>

namespace tandem::acero_lite {
namespace {

// One bound of a batch's rows, as words in the values' order.
struct BoundWords {
  static StatusOr<BoundWords> Evaluate(const BoundExpr& bound, const Rows& rows) {
    TANDEM_ASSIGN_OR_RETURN(ArrayPtr values, bound.EvaluatePlain(rows));
    PodVector<std::uint64_t> words(rows.pool, rows.size());
    ToWords(*values, words.data());
    const Validity valid(*values);
    return BoundWords{std::move(values), valid, std::move(words)};
  }

  ArrayPtr values;
  Validity valid;
  PodVector<std::uint64_t> words;
};

}  // namespace

std::optional<RangeIndex> RangeIndex::Make(const JoinSpec& spec, const JoinTable& table) {
  if (!spec.start && !spec.end) return std::nullopt;
  struct Range {
    std::uint64_t start;
    std::uint64_t end;
    JoinTable::Entry entry;
  };
  RangeIndex index(spec, table.options().pool);
  PodVector<Range> ranges(index.pool_);
  ranges.reserve(table.rows());
  JoinTable::Entry entry = 1;
  for (const Batch& batch : table.batches()) {
    const Rows rows{batch, spec.build.layout, index.pool_};
    const auto starts = BoundWords::Evaluate(*(spec.start ? spec.start : spec.end)->build, rows);
    std::optional<StatusOr<BoundWords>> second;  // With one bound, each range is a point.
    if (spec.start && spec.end) second = BoundWords::Evaluate(*spec.end->build, rows);
    const StatusOr<BoundWords>& ends = second ? *second : starts;
    if (!starts.ok() || !ends.ok()) return std::nullopt;
    for (std::int64_t row = 0; row < batch.rows; ++row, ++entry) {
      if (starts->valid[row] && ends->valid[row])
        ranges.push_back({starts->words[row], ends->words[row], entry});
    }
  }
  std::ranges::sort(ranges, {}, &Range::start);
  std::uint64_t reach = 0;
  for (const Range& range : ranges) {
    index.entries_.push_back(range.entry);
    index.starts_.push_back(range.start);
    index.reaches_.push_back(reach = std::max(reach, range.end));
  }
  return index;
}

RangeProbe::RangeProbe(const RangeIndex& index, const Batch& batch)
    : index_(index), runs_(index.pool_, batch.rows, {0, index.entries_.size()}) {
  const JoinSpec& spec = *index.spec_;
  const auto narrow = [&](const std::optional<JoinSpec::Bound>& bound, auto narrow_run) {
    if (!bound) return;
    const auto own = BoundWords::Evaluate(*bound->probe, {batch, spec.probe.layout, index.pool_});
    for (std::int64_t row = 0; own.ok() && row < batch.rows; ++row) {
      narrow_run(runs_[row], own->words[row]);
      if (!own->valid[row]) runs_[row].end = 0;
    }
  };
  narrow(spec.start, [&](Run& run, std::uint64_t word) {
    run.end = std::ranges::upper_bound(index.starts_, word) - index.starts_.begin();
  });
  narrow(spec.end, [&](Run& run, std::uint64_t word) {
    run.first = std::ranges::lower_bound(index.reaches_, word) - index.reaches_.begin();
  });
}

void RangeProbe::Next(std::int64_t max_pairs, PodVector<std::int32_t>& rows,
                      PodVector<JoinTable::Entry>& entries) {
  rows.clear();
  entries.clear();
  for (; !done(); ++row_) {
    Run& run = runs_[row_];
    if (run.first >= run.end) continue;
    const std::int64_t count = std::min(run.end - run.first, max_pairs - rows.size());
    rows.resize(rows.size() + count, static_cast<std::int32_t>(row_));
    entries.Append(std::span(index_.entries_).subspan(run.first, count));
    run.first += count;
    if (run.first < run.end) return;
  }
}

}  // namespace tandem::acero_lite
