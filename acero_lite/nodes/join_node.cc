// Holds its probe side until it has built a table from the other, then streams it through.
//
// If the build side does not fit, both sides are partitioned by key and joined a partition at a
// time. A partition that still does not fit, as with one hot key, is built in several tables, and
// its probe rows pass over each.

#include <bit>

#include "tandem/acero_lite/expr/operators.h"
#include "tandem/acero_lite/nodes/collector.h"
#include "tandem/acero_lite/nodes/join_streams.h"
#include "tandem/core/shared_future.h"

namespace tandem::acero_lite {
namespace {

using Alone = JoinSpec::Alone;

constexpr int kProbe = 0;
constexpr int kBuild = 1;
constexpr int kMaxPartitionBits = 8;
constexpr std::int64_t kEntriesPerTask = 65'536;

class JoinNode final : public ProducerNode {
 public:
  JoinNode(ExecPlan& plan, NodeTraits traits, JoinSpec spec)
      : ProducerNode(plan, std::move(traits)),
        spec_(std::move(spec)),
        account_(context().budget(), kBreakerFloorBytes, report().peak_bytes),
        // The second limit keeps a table within its 32-bit entries.
        build_side_(context(), account_,
                    {.extra_row_bytes = ExtraRowBytes(), .max_bytes = 16 * JoinTable::kMaxRows}) {}

  ~JoinNode() override { Withdraw(); }

  Status StartProducing() override {
    probe_hold_ = HoldInput(kProbe);
    return absl::OkStatus();
  }

 private:
  void OnStop() override { AnnounceBuilt(); }

  void AnnounceBuilt() {
    if (!announced_.exchange(true)) built_promise_.MarkFinished();
  }

  // The filter refers to the table, and would keep it alive.
  void Withdraw() const {
    if (spec_.probe_filter != nullptr) spec_.probe_filter->Publish({});
  }

  std::int64_t ExtraRowBytes() const {
    return JoinTable::kExtraRowBytes + (spec_.start || spec_.end ? RangeIndex::kRowBytes : 0);
  }

  JoinStreams StreamsOver(JoinTable& table, const std::optional<RangeIndex>& ranges) const {
    return {spec_, *schema(), table, ranges, context().batch_rows()};
  }

  Future<> Consume(int input, Batch batch) override {
    if (batch.rows == 0) return MakeReadyFuture();
    return input == kBuild ? build_side_.Add(std::move(batch)) : Probe(std::move(batch));
  }

  Future<> Probe(Batch batch) {
    // Only a source that ignores its pause gets here early.
    if (!announced_.load(std::memory_order_acquire))
      TANDEM_CO_RETURN_IF_ERROR(co_await context().cpu().Transfer(built_.GetFuture()));
    if (stopped() || ended_early_) co_return absl::OkStatus();
    if (probe_side_) co_return co_await probe_side_->Add(std::move(batch));
    PodVector<bool> matched(pool(), spec_.probe.alone == Alone::kNone ? 0 : batch.rows, false);
    co_return co_await Emit(
        StreamsOver(*table_, ranges_).Probe(std::move(batch), matched.data(), /*last_table=*/true));
  }

  Future<> Finish(int input) override {
    return input == kBuild ? FinishBuildSide() : FinishProbeSide();
  }

  Future<> FinishBuildSide() {
    TANDEM_CO_RETURN_IF_ERROR(co_await build_side_.Flush());
    Pieces pieces = build_side_.store().Take(0);
    if (pieces.empty() && spec_.probe.alone != Alone::kUnmatched) {
      ended_early_ = true;
      input(kProbe).StopProducing();
      TANDEM_CO_RETURN_IF_ERROR(FinishOutput());
    } else if (build_side_.store().has_spilled()) {
      TANDEM_CO_RETURN_IF_ERROR(co_await PartitionBuildSide(std::move(pieces)));
    } else {
      TANDEM_CO_RETURN_IF_ERROR(co_await BuildInParallel(std::move(pieces)));
    }
    AnnounceBuilt();
    probe_hold_.reset();
    co_return absl::OkStatus();
  }

  Future<std::shared_ptr<JoinTable>> LoadTable(Pieces pieces) {
    TANDEM_CO_ASSIGN_OR_RETURN(std::vector<Batch> batches,
                               co_await LoadPieces(context(), std::move(pieces)));
    if (batches.empty()) {
      TANDEM_CO_ASSIGN_OR_RETURN(batches.emplace_back(),
                                 Batch::Empty(*input(kBuild).schema(), pool()));
    }
    co_return std::make_shared<JoinTable>(std::move(batches), spec_.key_count,
                                          HashOptionsOf(context()));
  }

  Future<> BuildInParallel(Pieces pieces) {
    reserved_ = pieces;
    TANDEM_CO_ASSIGN_OR_RETURN(table_, co_await LoadTable(std::move(pieces)));
    TANDEM_CO_RETURN_IF_ERROR(co_await InParallel(
        "load keys", table_->parts(), [this](std::int64_t part) { return table_->Load(part); }));
    if (stopped()) co_return absl::OkStatus();
    TANDEM_CO_RETURN_IF_ERROR(Timed([this] { return table_->Index(); }));
    ranges_ = Timed([this] { return RangeIndex::Make(spec_, *table_); });
    const auto link = [this](std::int64_t part) {
      table_->Link(part);
      return absl::OkStatus();
    };
    TANDEM_CO_RETURN_IF_ERROR(co_await InParallel("link rows", table_->parts(), link));
    co_return stopped() ? absl::OkStatus() : PublishKeys();
  }

  Status PublishKeys() const {
    const ArrayPtr range = table_->KeyRange();
    if (spec_.probe_filter == nullptr || range == nullptr) return absl::OkStatus();
    const BoundPtr& key = spec_.probe_filter->column();
    RuntimeFilter::Tests tests;
    TANDEM_ASSIGN_OR_RETURN(
        tests.for_bounds,
        MakeFunctionCall("between", {key, std::make_shared<Constant>(range->Slice(0, 1)),
                                     std::make_shared<Constant>(range->Slice(1, 1))}));
    const auto may_match = [table = table_](const std::vector<ArrayPtr>& args,
                                            const Rows& rows) -> StatusOr<ArrayPtr> {
      EqualityKeys loaded(rows.pool, table->options().collide);
      PodVector<std::uint64_t> hashes(rows.pool);
      PodVector<JoinTable::Entry> heads(rows.pool, rows.size());
      TANDEM_RETURN_IF_ERROR(table->FindCandidates(std::array{Column(args[0])}, rows.size(), loaded,
                                                   hashes, heads.data()));
      BufferPtr found =
          MakeBitmap(rows.size(), rows.pool,
                     [heads = heads.data()](std::int64_t row) { return heads[row] != 0; });
      return arrow::ArrayData::Make(arrow::boolean(), rows.size(), {nullptr, std::move(found)});
    };
    if (spec_.build_is_selective)
      tests.for_rows = MakeArrayCall(arrow::boolean(), {key}, {}, may_match);
    spec_.probe_filter->Publish(std::move(tests));
    return absl::OkStatus();
  }

  Future<> PartitionBuildSide(Pieces pieces) {
    const auto tables =
        static_cast<std::uint64_t>(TotalBytes(pieces, ExtraRowBytes()) / TableBytes());
    partition_bits_ =
        std::clamp(static_cast<int>(std::bit_width(tables + tables / 4)), 1, kMaxPartitionBits);
    const Router route = HashRouter(context(), spec_.key_count, partition_bits_, 0);
    probe_side_.emplace(context(), account_, SpillStore::Options(), route);
    // None of it stays in memory, where it would crowd out the probe side for good.
    build_partitions_.emplace(context(), account_, SpillStore::Options{.max_bytes = 0});
    return Repartition(context(), std::move(pieces), route, *build_partitions_);
  }

  std::int64_t TableBytes() const { return context().lane_bytes() * 3 / 4; }

  Future<> FinishProbeSide() {
    TANDEM_CO_RETURN_IF_ERROR(co_await context().cpu().Transfer(built_.GetFuture()));
    if (stopped() || ended_early_) co_return absl::OkStatus();
    if (probe_side_) {
      TANDEM_CO_RETURN_IF_ERROR(co_await probe_side_->Flush());
      const auto join = [this](std::int64_t partition) {
        return JoinPartition(static_cast<int>(partition));
      };
      TANDEM_CO_RETURN_IF_ERROR(co_await context().ForEach("join partition", 1 << partition_bits_,
                                                           context().lanes(), join));
    } else if (spec_.build.alone != Alone::kNone) {
      const auto emit = [this](std::int64_t task) {
        const std::int64_t first = 1 + task * kEntriesPerTask;
        return Emit(
            StreamsOver(*table_, ranges_)
                .BuildRowsAlone(first, std::min(first + kEntriesPerTask, table_->rows() + 1)));
      };
      TANDEM_CO_RETURN_IF_ERROR(
          co_await InParallel("emit build rows", table_->rows() / kEntriesPerTask + 1, emit));
    }
    Withdraw();
    table_.reset();
    ranges_.reset();
    reserved_.clear();
    co_return FinishOutput();
  }

  Future<> JoinPartition(int partition) {
    std::vector<Pieces> tables =
        SplitIntoRuns(build_partitions_->Take(partition), TableBytes(), ExtraRowBytes());
    if (tables.empty() && spec_.probe.alone == Alone::kUnmatched) tables.emplace_back();
    const std::vector<Pieces> runs =
        SplitIntoRuns(probe_side_->store().Take(partition), context().lane_bytes() / 4);
    PodVector<bool> matched(pool());
    for (Pieces& pieces : tables) {
      const bool is_last = &pieces == &tables.back();
      if (stopped()) break;
      TANDEM_CO_ASSIGN_OR_RETURN(const std::shared_ptr<JoinTable> table,
                                 co_await LoadTable(std::move(pieces)));
      TANDEM_CO_RETURN_IF_ERROR(Timed([&] { return table->Build(); }));
      const auto ranges = Timed([&] { return RangeIndex::Make(spec_, *table); });
      std::int64_t first_row = 0;
      for (const Pieces& run : runs) {
        TANDEM_CO_ASSIGN_OR_RETURN(std::vector<Batch> batches, co_await LoadPieces(context(), run));
        for (Batch& batch : batches) {
          // The flags need outlast a batch only if another table is to come.
          if (tables.size() == 1) matched.resize(first_row = 0);
          const std::int64_t first = std::exchange(
              first_row, first_row + (spec_.probe.alone == Alone::kNone ? 0 : batch.rows));
          if (matched.size() < first_row) matched.resize(first_row, false);
          TANDEM_CO_RETURN_IF_ERROR(
              co_await Emit(StreamsOver(*table, ranges)
                                .Probe(std::move(batch), matched.data() + first, is_last)));
        }
      }
      TANDEM_CO_RETURN_IF_ERROR(
          co_await Emit(StreamsOver(*table, ranges).BuildRowsAlone(1, table->rows() + 1)));
    }
    co_return absl::OkStatus();
  }

  const JoinSpec spec_;
  MemoryAccount account_;
  Collector build_side_;
  InputHold probe_hold_;
  std::atomic<bool> announced_ = false;
  Promise<> built_promise_;
  const SharedFuture<> built_ = built_promise_.GetFuture().Share();

  // Set before the build is announced.
  bool ended_early_ = false;
  std::shared_ptr<JoinTable> table_;
  std::optional<RangeIndex> ranges_;
  Pieces reserved_;  // The table's rows, which hold its reservation.
  int partition_bits_ = 0;
  std::optional<SpillStore> build_partitions_;
  std::optional<Collector> probe_side_;
};

}  // namespace

ExecNode* AddJoinNode(ExecPlan& plan, NodeTraits traits, JoinSpec spec) {
  return plan.Add<JoinNode>(std::move(traits), std::move(spec));
}

}  // namespace tandem::acero_lite
