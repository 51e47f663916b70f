// Keeps each group's first row in some order. It serves first, last, DISTINCT ON, and min and max
// of wide types.

#include <string>

#include "tandem/acero_lite/compute/accumulator.h"
#include "tandem/acero_lite/data/gatherer.h"

namespace tandem::acero_lite {
namespace {

class BestRows final : public Accumulator {
 public:
  BestRows(const AggregateSpec& spec, Pool* pool)
      : spec_(spec), pool_(pool), encoded_(pool), ranks_(pool), rank_bytes_(pool), rows_(pool) {}

  Status Add(std::span<const Column> inputs, const Grouping& grouping) override {
    TANDEM_RETURN_IF_ERROR(
        encoded_.Encode(inputs.first(spec_.order.size()), spec_.order, grouping.rows));
    ranks_.resize(grouping.groups, {.length = -1});
    rows_.resize(grouping.groups, {.batch = kNoBatch});
    // A group's place among the winners is reused when a later row of the batch beats an earlier
    // one.
    const auto batch = static_cast<std::uint32_t>(kept_.size());
    PodVector<std::int32_t> winners(pool_);
    for (std::int32_t row = 0; row < grouping.rows; ++row) {
      const std::uint32_t group = grouping[row];
      if (!TryImprove(ranks_[group], encoded_[row])) continue;
      if (rows_[group].batch != batch) {
        rows_[group] = {static_cast<std::uint32_t>(winners.size()), batch};
        winners.push_back(0);
      }
      winners[rows_[group].row] = row;
    }
    if (winners.empty()) return absl::OkStatus();
    TANDEM_ASSIGN_OR_RETURN(
        Batch won, Take(Batch{{inputs.begin(), inputs.end()}, grouping.rows}, winners, pool_));
    TANDEM_RETURN_IF_ERROR(Flatten(won, pool_));
    kept_rows_ += won.rows;
    kept_bytes_ += won.bytes();
    kept_.push_back(std::move(won));
    return kept_rows_ > 2 * rows_.size() + 64 ? DropLosers() : absl::OkStatus();
  }

  StatusOr<std::vector<Column>> Export(std::int64_t first, std::int64_t count) override {
    if (kept_.empty()) {
      std::vector<Column> nulls;
      for (const TypePtr& type : spec_.input_types) {
        TANDEM_ASSIGN_OR_RETURN(nulls.emplace_back(), Column::Nulls(type, count, pool_));
      }
      return nulls;
    }
    if (!gatherer_) {
      TANDEM_ASSIGN_OR_RETURN(gatherer_, Gatherer::Make(kept_, pool_));
    }
    TANDEM_ASSIGN_OR_RETURN(Batch rows, gatherer_->Gather(std::span(rows_).subspan(first, count)));
    return std::move(rows.columns);
  }

  std::int64_t bytes() const override {
    return ranks_.capacity_bytes() + rank_bytes_.capacity_bytes() + rows_.capacity_bytes() +
           kept_bytes_;
  }

 private:
  static constexpr std::uint32_t kNoBatch = ~std::uint32_t{0};

  // A place in rank_bytes_.
  struct Rank {
    std::int64_t offset;
    std::int32_t length;
    std::int32_t room;
  };

  bool TryImprove(Rank& rank, std::string_view candidate) {
    if (rank.length >= 0 &&
        candidate >= std::string_view(rank_bytes_.data() + rank.offset, rank.length))
      return false;
    rank.length = static_cast<std::int32_t>(candidate.size());
    if (rank.length > rank.room) {
      rank.room = std::max(rank.length, rank.room + rank.room / 2);
      rank.offset = rank_bytes_.size();
      rank_bytes_.Extend(rank.room);
    }
    std::ranges::copy(candidate, rank_bytes_.data() + rank.offset);
    return true;
  }

  Status DropLosers() {
    TANDEM_ASSIGN_OR_RETURN(const Gatherer gatherer, Gatherer::Make(kept_, pool_));
    const std::int64_t step = RowsPerBatch(gatherer.row_bytes(), kDefaultBatchRows);
    kept_.clear();
    for (std::int64_t first = 0; first < rows_.size(); first += step) {
      const std::span<RowRef> rows =
          std::span(rows_).subspan(first, std::min(step, rows_.size() - first));
      TANDEM_ASSIGN_OR_RETURN(kept_.emplace_back(), gatherer.Gather(rows));
      for (std::uint32_t i = 0; i < rows.size(); ++i)
        rows[i] = {i, static_cast<std::uint32_t>(kept_.size() - 1)};
    }
    kept_rows_ = rows_.size();
    kept_bytes_ = TotalBytes(kept_);
    return absl::OkStatus();
  }

  const AggregateSpec& spec_;
  Pool* pool_;
  KeyBytes encoded_;
  PodVector<Rank> ranks_;  // By group.
  PodVector<char> rank_bytes_;
  PodVector<RowRef> rows_;  // By group, into kept_.
  std::vector<Batch> kept_;
  std::int64_t kept_rows_ = 0;
  std::int64_t kept_bytes_ = 0;
  std::optional<Gatherer> gatherer_;
};

}  // namespace

std::unique_ptr<Accumulator> MakeBestRowAccumulator(const AggregateSpec& spec, Pool* pool) {
  return std::make_unique<BestRows>(spec, pool);
}

}  // namespace tandem::acero_lite
