#include "tandem/acero_lite/nodes/scan_node.h"

#include <algorithm>

#include "tandem/acero_lite/nodes/scanned_file.h"
#include "tandem/scheduler/feed.h"
#include "tandem/scheduler/task_group.h"
#include "tandem/scheduler/throttle.h"

namespace tandem::acero_lite {
namespace {

constexpr std::int64_t kFloorBytes = 2 * kMiB;
// How far a scan reads ahead, unless its units are so large that this would leave threads idle.
constexpr std::int64_t kWindowBytes = 24 * kMiB;
constexpr std::int64_t kSlowStoreWindowBytes = 256 * kMiB;
// A consumer that takes rows in order may want only the first few, so its window opens gradually.
constexpr std::int64_t kFirstWindowBytes = 24 * kMiB;
// A unit costs its share of the window, in these parts, so that the window can change size.
constexpr std::int64_t kWholeWindow = std::int64_t{1} << 20;
// With this many files for each shard, whole files are shared out rather than their units.
constexpr int kFilesPerShard = 8;
// Data in time order has a top-k's rows at one end or the other, and the scan begins at one.
constexpr std::size_t kLastFilesSurveyed = 4;

class ScanNode final : public ProducerNode {
 public:
  ScanNode(ExecPlan& plan, NodeTraits traits, ScanSpec spec)
      : ProducerNode(plan, std::move(traits)),
        spec_(std::move(spec)),
        max_units_(context().threads() + std::max(context().threads(), context().io().capacity())),
        account_(context().budget(), kFloorBytes, report().peak_bytes),
        window_(account_) {
    for (const ScanColumn& column : spec_.columns) layout_.Add(column.id);
    filter_ = std::make_shared<RowFilter>(spec_.filters, layout_, spec_.outputs);
    const auto files = static_cast<int>(spec_.dataset->files.size());
    shards_files_ = files % spec_.shard.count == 0 || files / kFilesPerShard >= spec_.shard.count;
    report().files_skipped = spec_.dataset->files_skipped;
    context().stats().input_bytes += spec_.dataset->bytes();
  }

  Status StartProducing() override {
    const AsyncTaskGroup everything(plan().scheduler(), [this] {
      std::ignore = window_.TryResize(0);
      return FinishOutput();
    });
    bytes_ = ThrottledAsyncTaskScheduler::Make(*everything, kWholeWindow);
    if (spec_.top && spec_.filters.empty() && spec_.shard.count == 1 &&
        spec_.dataset->format_name == Format::kParquet)
      last_admitted_ =
          context().cpu().Submit([this] { return SurveyLastFiles(); }, {.name = "survey"});
    const auto next_file = [this, next = std::size_t{0}]() mutable {
      return next < spec_.dataset->files.size() && WantsMore() ? std::optional(next++)
                                                               : std::nullopt;
    };
    // Files open in parallel, but each admits its units only after the one before has.
    const auto scan_file = [this](std::size_t index) {
      Promise<> admitted;
      Future<> turn = std::exchange(last_admitted_, admitted.GetFuture());
      return context().cpu().Submit(
          [this, index, turn = std::move(turn), admitted = std::move(admitted)]() mutable {
            return ScanFile(index, std::move(turn), std::move(admitted));
          },
          {.name = "open file"});
    };
    Feed(*ThrottledAsyncTaskScheduler::Make(*everything, max_units_ + context().threads()),
         next_file, scan_file,
         [](std::size_t) { return AsyncTaskOptions{.name = "file throttle"}; });
    return absl::OkStatus();
  }

 private:
  // The file's permit is held until this goes, with the last of its units.
  struct OpenFile : ScannedFile {
    using ScannedFile::ScannedFile;
    Promise<> closed;
  };

  bool WantsMore() const { return !stopped() && !limit_reached_; }

  void OnStop() override {
    for (const DataFile& file : spec_.dataset->files) {
      if (file.pipe != nullptr) file.pipe->Abandon();
    }
  }

  // The scan's own filters, then one kind of test from each runtime filter.
  std::vector<BoundPtr> Tests(BoundPtr RuntimeFilter::Tests::* kind) const {
    std::vector<BoundPtr> tests = spec_.filters;
    for (const RuntimeFilterPtr& filter : spec_.runtime_filters) {
      if (BoundPtr test = filter->Latest().*kind) tests.push_back(std::move(test));
    }
    return tests;
  }

  // Reads only footers that are already in memory. An error will come up again in its file's turn.
  Future<> SurveyLastFiles() {
    top_.emplace(*spec_.top);
    const std::span files(spec_.dataset->files);
    for (const DataFile& each : files.last(std::min(files.size(), kLastFilesSurveyed))) {
      if (each.details == nullptr) continue;
      ScannedFile file(context(), spec_, layout_, each);
      TANDEM_CO_RETURN_IF_ERROR(file.LoadConstants());
      TANDEM_CO_RETURN_IF_ERROR(co_await file.Open());
      while (true) {
        TANDEM_CO_ASSIGN_OR_RETURN(const std::optional<ScanUnit> unit, co_await file.NextUnit());
        if (!unit) break;
        top_->Learn(FactsOfTopKey(file, *unit), unit->rows.value_or(0));
      }
    }
    co_return absl::OkStatus();
  }

  ColumnFacts FactsOfTopKey(const ScannedFile& file, const ScanUnit& unit) const {
    return file.FactsOf(layout_.IndexOf(spec_.top->key), &unit);
  }

  Future<> ScanFile(std::size_t index, Future<> turn, Promise<> admitted) {
    auto file = std::make_shared<OpenFile>(context(), spec_, layout_, spec_.dataset->files[index]);
    Future<> closed = file->closed.GetFuture();
    const StatusOr<bool> opened = co_await TryOpen(*file, index);
    // Even a failure waits its turn: a limit may yet be met without this file.
    std::ignore = co_await std::move(turn);
    Status status = WantsMore() ? opened.status() : absl::OkStatus();
    if (opened.value_or(false)) status = co_await AdmitUnits(file, index);
    if (!status.ok() && !stopped()) plan().scheduler().Abort(status);
    admitted.MarkFinished();
    file.reset();
    std::ignore = co_await std::move(closed);
    co_return absl::OkStatus();
  }

  Future<bool> TryOpen(ScannedFile& file, std::size_t index) {
    TANDEM_CO_RETURN_IF_ERROR(
        co_await AwaitTurn());  // A join holds its probe side until it has built.
    TANDEM_CO_RETURN_IF_ERROR(file.LoadConstants());
    const bool ours =
        !shards_files_ || static_cast<int>(index % spec_.shard.count) == spec_.shard.index;
    if (!ours || !WantsMore() ||
        !file.MayMatch(Tests(&RuntimeFilter::Tests::for_bounds), nullptr)) {
      if (ours && WantsMore()) ++report().files_skipped;
      context().stats().input_bytes_done += spec_.dataset->files[index].entry.size;
      co_return false;
    }
    TANDEM_CO_RETURN_IF_ERROR(co_await file.Open());
    co_return true;
  }

  // Runs for one file at a time.
  Future<> AdmitUnits(std::shared_ptr<OpenFile> file, std::size_t index) {
    for (std::size_t place = index;; ++place) {
      TANDEM_CO_RETURN_IF_ERROR(co_await AwaitTurn(next_unit_));
      if (!WantsMore()) break;
      TANDEM_CO_ASSIGN_OR_RETURN(std::optional<ScanUnit> unit,
                                 co_await Timed([&] { return file->NextUnit(); }));
      if (!unit) break;
      const bool ours =
          shards_files_ || static_cast<int>(place % spec_.shard.count) == spec_.shard.index;
      if (!ours || TrySkip(*file, *unit)) {
        if (ours) Count(*unit, report().units_skipped, context().stats().row_groups_skipped);
        context().stats().input_bytes_done += unit->file_bytes;
        continue;
      }
      if (spec_.limit && spec_.filters.empty() && unit->rows)
        limit_reached_ = (rows_admitted_ += *unit->rows) >= *spec_.limit;
      if (!(co_await Admit(file, *std::move(unit))).ok()) break;
    }
    co_return absl::OkStatus();
  }

  bool TrySkip(const ScannedFile& file, const ScanUnit& unit) {
    if (spec_.offset != nullptr && spec_.filters.empty() && next_unit_ == 0 && unit.rows &&
        *unit.rows <= *spec_.offset) {
      *spec_.offset -= *unit.rows;
      rows_admitted_ += *unit.rows;
      return true;
    }
    return !file.MayMatch(Tests(&RuntimeFilter::Tests::for_bounds), &unit) ||
           (top_ && top_->RulesOut(FactsOfTopKey(file, unit)));
  }

  // Completes when the unit has its permit.
  Future<> Admit(std::shared_ptr<OpenFile> file, ScanUnit unit) {
    const AsyncTaskOptions options{.name = "byte throttle", .cost = ResizeWindow(unit.held_bytes)};
    Promise<> promise;
    Future<> started = promise.GetFuture();
    auto task = [this, file = std::move(file), unit = std::move(unit), number = next_unit_++,
                 promise = std::move(promise)]() mutable {
      Future<> scanned = context().cpu().Submit(
          [this, &file, &unit, number] { return Scan(*file, std::move(unit), number); },
          {.name = "scan unit"});
      promise.MarkFinished();
      return scanned;
    };
    bytes_->AddSimpleTask(std::move(task), options);
    return started;
  }

  // Reserves a window that suits a unit of this size, and returns the unit's share of it.
  std::int64_t ResizeWindow(std::int64_t unit_bytes) {
    const bool fast = spec_.dataset->location.on_local_disk() &&
                      context().options().read_latency == Duration::zero();
    const std::int64_t usual = fast ? kWindowBytes : kSlowStoreWindowBytes;
    std::int64_t window = std::max(usual, (context().threads() + 1) * unit_bytes);
    if (ordered()) window = std::min(window, kFirstWindowBytes + 2 * bytes_finished_);
    window = std::min({window, max_units_ * std::max<std::int64_t>(unit_bytes, 1),
                       context().memory_limit_bytes() / 5});
    while (window > 1 && !window_.TryResize(window)) window /= 2;
    return std::max(kWholeWindow / max_units_,
                    std::min(unit_bytes, window) * kWholeWindow / window);
  }

  Future<> Scan(const ScannedFile& file, ScanUnit unit, std::int64_t number) {
    TANDEM_CO_RETURN_IF_ERROR(co_await AwaitTurn(number));
    if (stopped()) co_return absl::OkStatus();
    Count(unit, report().units_read, context().stats().row_groups_read);
    std::shared_ptr<const RowFilter> filter = filter_;
    if (std::vector<BoundPtr> tests = Tests(&RuntimeFilter::Tests::for_rows);
        tests.size() > spec_.filters.size()) {
      filter = std::make_shared<RowFilter>(std::move(tests), layout_, spec_.outputs);
    }
    StatusOr<BatchStream> stream =
        co_await Timed([&] { return file.Load(unit, std::move(filter)); });
    if (!stream.ok()) co_return stopped() ? absl::OkStatus() : stream.status();
    TANDEM_CO_RETURN_IF_ERROR(co_await Emit(*std::move(stream), number));
    bytes_finished_ += unit.held_bytes;
    context().stats().input_bytes_done += unit.file_bytes;
    co_return absl::OkStatus();
  }

  static void Count(const ScanUnit& unit, Counter& units, Counter& row_groups) {
    ++units;
    if (unit.rows) ++row_groups;
  }

  const ScanSpec spec_;
  const std::int64_t max_units_;  // Enough to keep both executors busy.
  Layout layout_;
  std::shared_ptr<const RowFilter> filter_;
  bool shards_files_;
  MemoryAccount account_;
  std::shared_ptr<ThrottledAsyncTaskScheduler> bytes_;
  Future<> last_admitted_ = MakeReadyFuture();
  std::atomic<bool> limit_reached_ = false;
  Counter bytes_finished_ = 0;

  // These belong to the file whose turn it is.
  Reservation window_;
  std::optional<TopRowsBound> top_;
  std::int64_t next_unit_ = 0;
  std::int64_t rows_admitted_ = 0;
};

}  // namespace

ExecNode* AddScanNode(ExecPlan& plan, NodeTraits traits, ScanSpec spec) {
  return plan.Add<ScanNode>(std::move(traits), std::move(spec));
}

}  // namespace tandem::acero_lite
