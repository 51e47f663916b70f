#include "tandem/acero_lite/nodes/join_streams.h"

#include <algorithm>

namespace tandem::acero_lite {
namespace {

using Alone = JoinSpec::Alone;
using Entries = PodVector<JoinTable::Entry>;

// The columns `ids` for some probe rows, some build entries, or pairs of both. A missing side is
// null.
StatusOr<Batch> Assemble(const JoinStreams& join, std::span<const ColumnId> ids, const Batch* probe,
                         const PodVector<std::int32_t>* rows, const Entries* entries) {
  Pool* pool = join.table.options().pool;
  Batch batch{.rows = rows != nullptr ? rows->size() : entries->size()};
  // As when each row has its one match in a dimension table.
  const bool every_row_once = rows != nullptr && rows->size() == probe->rows &&
                              std::ranges::adjacent_find(*rows) == rows->end();
  std::optional<PodVector<RowRef>> build_rows;
  for (std::size_t i = 0; i < ids.size() && batch.rows > 0; ++i) {
    StatusOr<Column> column;
    if (rows != nullptr && join.spec.probe.layout.contains(ids[i])) {
      column = probe->columns[join.spec.probe.layout.IndexOf(ids[i])];
      if (!every_row_once) column = Take(*column, *rows, pool);
    } else if (entries != nullptr && join.spec.build.layout.contains(ids[i])) {
      if (!build_rows) build_rows = join.table.RowsOf(*entries);
      column = join.table.gatherer().Gather(join.spec.build.layout.IndexOf(ids[i]), *build_rows);
    } else {
      column = Column::Nulls(join.schema.field(static_cast<int>(i))->type(), batch.rows, pool);
    }
    TANDEM_ASSIGN_OR_RETURN(batch.columns.emplace_back(), std::move(column));
  }
  return batch;
}

JoinProbe::Wanted WantedBy(const JoinSpec& spec) {
  if (spec.emits_pairs || spec.condition != nullptr) return JoinProbe::Wanted::kAll;
  return spec.build.alone == Alone::kNone ? JoinProbe::Wanted::kFirst
                                          : JoinProbe::Wanted::kUnmarked;
}

class ProbeStream {
 public:
  ProbeStream(const JoinStreams& join, Batch batch, bool* matched, bool last_table)
      : join_(join),
        batch_(std::move(batch)),
        matched_(matched),
        alone_pending_(last_table && join.spec.probe.alone != Alone::kNone),
        max_pairs_(RowsPerBatch(batch_.row_bytes() + join.table.row_bytes(), join.batch_rows)),
        probe_(join.table, WantedBy(join.spec)),
        rows_(pool()),
        entries_(pool()) {}

  StatusOr<std::optional<Batch>> operator()() {
    if (!std::exchange(started_, true)) TANDEM_RETURN_IF_ERROR(Start());
    if (!(range_probe_ ? range_probe_->done() : probe_.done())) return NextPairs();
    if (!std::exchange(alone_pending_, false)) return std::nullopt;
    rows_.resize(batch_.rows + 1);
    std::int64_t count = 0;
    for (std::int32_t row = 0; row < batch_.rows; ++row) {
      rows_[count] = row;
      count += static_cast<int>(matched_[row] == (join_.spec.probe.alone == Alone::kMatched));
    }
    rows_.resize(count);
    return Assemble(join_, join_.spec.outputs, &batch_, &rows_, nullptr);
  }

 private:
  Pool* pool() const { return join_.table.options().pool; }

  Status Start() {
    if (!join_.ranges)
      return probe_.Start(std::span(batch_.columns).first(join_.spec.key_count), batch_.rows);
    range_probe_.emplace(*join_.ranges, batch_);
    return absl::OkStatus();
  }

  StatusOr<Batch> NextPairs() {
    const JoinSpec& spec = join_.spec;
    if (range_probe_) {
      range_probe_->Next(max_pairs_, rows_, entries_);
    } else {
      probe_.Next(max_pairs_, rows_, entries_);
    }
    if (spec.condition != nullptr && !rows_.empty())
      TANDEM_RETURN_IF_ERROR(KeepPairsThatPass(*spec.condition));
    if (spec.probe.alone != Alone::kNone) {
      for (const std::int32_t row : rows_) matched_[row] = true;
    }
    if (spec.build.alone != Alone::kNone) join_.table.Mark(entries_);
    return spec.emits_pairs ? Assemble(join_, spec.outputs, &batch_, &rows_, &entries_) : Batch();
  }

  Status KeepPairsThatPass(const BoundExpr& condition) {
    TANDEM_ASSIGN_OR_RETURN(const Batch pairs,
                            Assemble(join_, condition.columns(), &batch_, &rows_, &entries_));
    TANDEM_ASSIGN_OR_RETURN(const Column verdicts,
                            condition.Evaluate({pairs, Layout(condition.columns()), pool()}));
    const PodVector<std::int32_t> kept = TrueRows(verdicts, pool());
    for (std::int64_t i = 0; i < kept.size(); ++i) {
      rows_[i] = rows_[kept[i]];
      entries_[i] = entries_[kept[i]];
    }
    rows_.resize(kept.size());
    entries_.resize(kept.size());
    return absl::OkStatus();
  }

  JoinStreams join_;
  Batch batch_;
  bool* matched_;
  bool started_ = false;
  bool alone_pending_;
  std::int64_t max_pairs_;
  JoinProbe probe_;
  std::optional<RangeProbe> range_probe_;  // Takes its place.
  PodVector<std::int32_t> rows_;
  Entries entries_;
};

}  // namespace

BatchStream JoinStreams::Probe(Batch batch, bool* matched, bool last_table) const {
  return ProbeStream(*this, std::move(batch), matched, last_table);
}

BatchStream JoinStreams::BuildRowsAlone(std::int64_t first, std::int64_t end) const {
  return [join = *this, next = first, end]() mutable -> StatusOr<std::optional<Batch>> {
    if (next >= end || join.spec.build.alone == Alone::kNone) return std::nullopt;
    Entries entries(join.table.options().pool);
    for (const int most = RowsPerBatch(join.table.row_bytes(), join.batch_rows);
         next < end && entries.size() < most; ++next) {
      const auto entry = static_cast<JoinTable::Entry>(next);
      if (join.table.IsMarked(entry) == (join.spec.build.alone == Alone::kMatched))
        entries.push_back(entry);
    }
    return Assemble(join, join.spec.outputs, nullptr, nullptr, &entries);
  };
}

}  // namespace tandem::acero_lite
