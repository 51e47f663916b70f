// If its input fits in memory, the node sorts it there, a bucket per task. Otherwise it splits what
// has spilled into ranges of keys that do fit, and sorts those one by one. Neither needs a merge.

#include <algorithm>
#include <cmath>
#include <string>
#include <tuple>

#include "tandem/acero_lite/nodes/breakers.h"
#include "tandem/acero_lite/nodes/collector.h"
#include "tandem/acero_lite/nodes/sorted_stream.h"

namespace tandem::acero_lite {
namespace {

// More ranges at once would make each run's share of one too small to be worth a read.
constexpr std::int64_t kSmallestShareBytes = 64 * kKiB;
constexpr std::int64_t kFewestRanges = 16;

constexpr std::int64_t kSampledPiecesPerRange = 6;
constexpr std::int64_t kSamplesPerPiece = 16;

// A key, and then a place in the input: ranges can then part even rows with one and the same key.
template <class Key>
using Place = std::tuple<Key, std::int64_t, std::int64_t>;

class SortNode final : public ProducerNode {
 public:
  SortNode(ExecPlan& plan, NodeTraits traits, SortKeys keys)
      : ProducerNode(plan, std::move(traits)),
        keys_(std::move(keys)),
        account_(context().budget(), kBreakerFloorBytes, report().peak_bytes),
        input_(context(), account_, {.extra_row_bytes = Sorter::kExtraRowBytes}) {}

 private:
  Future<> Consume(int /*input*/, Batch batch) override { return input_.Add(std::move(batch)); }

  Future<> Finish(int /*input*/) override {
    TANDEM_CO_RETURN_IF_ERROR(co_await input_.Flush());
    Pieces pieces = input_.store().Take(0);
    if (input_.store().has_spilled()) {
      std::vector<Pieces> ranges;
      TANDEM_CO_RETURN_IF_ERROR(co_await SplitIntoRanges(std::move(pieces), ranges));
      const auto sort = [&](std::int64_t i) { return SortRange(std::move(ranges[i]), i); };
      TANDEM_CO_RETURN_IF_ERROR(
          co_await context().ForEach("sort range", std::ssize(ranges), context().lanes(), sort));
    } else if (!pieces.empty()) {
      TANDEM_CO_RETURN_IF_ERROR(co_await SortInParallel(std::move(pieces)));
    }
    co_return FinishOutput();
  }

  // Keeps `pieces`, and with them their reservations.
  Future<> SortInParallel(Pieces pieces) {
    TANDEM_CO_ASSIGN_OR_RETURN(const std::vector<Batch> batches,
                               co_await LoadPieces(context(), pieces));
    TANDEM_CO_ASSIGN_OR_RETURN(const Gatherer gatherer, Gatherer::Make(batches, pool()));
    Sorter sorter(batches, keys_, pool());
    TANDEM_CO_RETURN_IF_ERROR(co_await InParallel(
        "encode keys", sorter.stripes(), [&](std::int64_t i) { return sorter.Encode(i); }));
    if (stopped()) co_return absl::OkStatus();
    sorter.ChooseBuckets();
    const auto deal = [&](std::int64_t i) {
      sorter.Deal(i);
      return absl::OkStatus();
    };
    TANDEM_CO_RETURN_IF_ERROR(co_await InParallel("deal rows", sorter.stripes(), deal));
    const auto sort = [&](std::int64_t i) {
      return Emit(StreamOfRows(gatherer, sorter.SortBucket(i), context().batch_rows()), i);
    };
    co_return co_await InParallel("sort bucket", sorter.buckets(), sort);
  }

  Future<> SortRange(Pieces pieces, std::int64_t unit) {
    TANDEM_CO_RETURN_IF_ERROR(co_await AwaitTurn(unit));
    if (stopped()) co_return absl::OkStatus();
    TANDEM_CO_ASSIGN_OR_RETURN(const std::vector<Batch> batches,
                               co_await LoadPieces(context(), std::move(pieces)));
    TANDEM_CO_ASSIGN_OR_RETURN(const Gatherer gatherer, Gatherer::Make(batches, pool()));
    TANDEM_CO_ASSIGN_OR_RETURN(PodVector<RowRef> rows,
                               Timed([&] { return Sorter::SortAll(batches, keys_, pool()); }));
    co_return co_await Emit(StreamOfRows(gatherer, std::move(rows), context().batch_rows()), unit);
  }

  std::int64_t RangesFor(std::int64_t bytes) const {
    // Aims below the limit, since a sample cuts unevenly.
    const std::int64_t needed = 3 * bytes / 2 / context().lane_bytes() + 1;
    const std::int64_t most =
        std::max(context().lane_bytes() / 3 / kSmallestShareBytes, kFewestRanges);
    if (needed <= most) return needed;
    // It will take another round, which may as well do half the work.
    return std::min(most, static_cast<std::int64_t>(std::sqrt(needed)) + 1);
  }

  // Appends ranges, in order, that each fit a lane.
  Future<> SplitIntoRanges(Pieces pieces, std::vector<Pieces>& ranges) {
    const std::int64_t bytes = TotalBytes(pieces, Sorter::kExtraRowBytes);
    if (pieces.empty() || stopped()) co_return absl::OkStatus();
    if (bytes <= context().lane_bytes() || pieces.size() == 1) {
      ranges.push_back(std::move(pieces));
      co_return absl::OkStatus();
    }
    for (std::int64_t i = 0; i < std::ssize(pieces); ++i) pieces[i].position = {.unit = i};
    const std::int64_t count = RangesFor(bytes);
    TANDEM_CO_ASSIGN_OR_RETURN(const std::vector<Place<std::string>> splitters,
                               co_await ChooseSplitters(pieces, count));
    const auto route = [&](const Batch& batch, std::uint32_t* partitions) -> Status {
      const Timer timer(*this);
      KeyBytes keys(pool());
      TANDEM_RETURN_IF_ERROR(keys.Encode(batch.Pick(keys_.columns), keys_.orders, batch.rows));
      for (std::int64_t row = 0; row < batch.rows; ++row) {
        const Place<std::string_view> place(keys[row], batch.position.unit, row);
        partitions[row] = std::ranges::partition_point(
                              splitters, [&](const auto& splitter) { return splitter <= place; }) -
                          splitters.begin();
      }
      return absl::OkStatus();
    };
    SpillStore store(context(), account_, {});
    TANDEM_CO_RETURN_IF_ERROR(co_await Repartition(context(), std::move(pieces), route, store));
    for (int i = 0; i < count; ++i) {
      Pieces range = store.Take(i);
      if (TotalBytes(range, Sorter::kExtraRowBytes) >
          bytes - bytes / 16) {  // A few huge rows, which will not part.
        ranges.push_back(std::move(range));
      } else {
        TANDEM_CO_RETURN_IF_ERROR(co_await SplitIntoRanges(std::move(range), ranges));
      }
    }
    co_return absl::OkStatus();
  }

  // Samples rows at even steps through some pieces, at even steps through all their bytes. A piece
  // that is met several times gives that many more rows.
  Future<std::vector<Place<std::string>>> ChooseSplitters(const Pieces& pieces,
                                                          std::int64_t ranges) {
    const std::int64_t stride =
        std::max<std::int64_t>(TotalBytes(pieces) / (ranges * kSampledPiecesPerRange), 1);
    std::vector<Place<std::string>> sample;
    std::int64_t next_byte = stride / 2;
    for (const Piece& piece : pieces) {
      std::int64_t count = 0;
      for (; next_byte < piece.bytes; next_byte += stride) count += kSamplesPerPiece;
      next_byte -= piece.bytes;
      if (count == 0) continue;
      std::vector<std::int32_t> rows;
      for (std::int64_t i = 0; i < count; ++i)
        rows.push_back(static_cast<std::int32_t>((2 * i + 1) * piece.rows / (2 * count)));
      TANDEM_CO_ASSIGN_OR_RETURN(const std::vector<Batch> loaded,
                                 co_await LoadPieces(context(), Pieces(1, piece)));
      TANDEM_CO_ASSIGN_OR_RETURN(
          const Batch chosen, Take(Batch{loaded[0].Pick(keys_.columns), piece.rows}, rows, pool()));
      KeyBytes keys(pool());
      TANDEM_CO_RETURN_IF_ERROR(keys.Encode(chosen.columns, keys_.orders, chosen.rows));
      for (std::int64_t i = 0; i < count; ++i)
        sample.emplace_back(keys[i], piece.position.unit, rows[i]);
    }
    std::ranges::sort(sample);
    std::vector<Place<std::string>> splitters;
    for (std::int64_t i = 1; i < ranges; ++i)
      splitters.push_back(sample[i * sample.size() / ranges]);
    co_return splitters;
  }

  const SortKeys keys_;
  MemoryAccount account_;
  Collector input_;
};

}  // namespace

ExecNode* AddSortNode(ExecPlan& plan, NodeTraits traits, SortKeys keys) {
  traits.ordered = true;
  return plan.Add<SortNode>(std::move(traits), std::move(keys));
}

}  // namespace tandem::acero_lite
