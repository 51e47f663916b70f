// Rows are put back in order, gathered into runs, and scattered by partition into a SpillStore. A
// partition that has enough for a row group is taken out, encoded in a task of its own, and queued
// for its file. The rest wait, in memory or spilled, and at the end go one partition at a time.

#include "absl/container/flat_hash_map.h"

#include "tandem/acero_lite/data/gather.h"
#include "tandem/acero_lite/formats/partitioning.h"
#include "tandem/acero_lite/nodes/collector.h"
#include "tandem/acero_lite/plan/producer_node.h"
#include "tandem/acero_lite/plan/resequencer.h"
#include "tandem/acero_lite/write/partition_writer.h"

namespace tandem::acero_lite {
namespace {

constexpr std::int64_t kFloorBytes = 2 * kMiB;
// A row group ends at whichever of these comes first. Text has no groups, and goes in small pieces.
constexpr std::int64_t kGroupRows = 131'072;
constexpr std::int64_t kGroupBytes = 32 * kMiB;
constexpr std::int64_t kTextGroupBytes = kMiB;
constexpr std::size_t kMaxPartitions = 100'000;

// A run's rows by partition, numbered within the run.
struct Scattered {
  std::vector<std::string> directories;
  std::vector<PartitionedBatch> batches;
};

class WriteNode final : public ProducerNode {
 public:
  WriteNode(ExecPlan& plan, NodeTraits traits, std::shared_ptr<WriteJob> job)
      : ProducerNode(plan, std::move(traits)),
        job_(std::move(job)),
        group_bytes_(GroupBytes()),
        run_bytes_(partitioned() ? context().thread_bytes()
                                 : std::min(group_bytes_, context().thread_bytes()) / 4),
        max_backlog_bytes_(
            std::min((context().threads() + 1) * std::max({group_bytes_, run_bytes_, 2 * kMiB}),
                     context().memory_limit_bytes() / 8)),
        account_(context().budget(), kFloorBytes, report().peak_bytes),
        store_(context(), account_, {}) {}

  Status StartProducing() override {
    everything_.emplace(plan().scheduler(), [this] { return Complete(); });
    in_run_order_ = ThrottledAsyncTaskScheduler::Make(**everything_, 1);
    encoders_ = ThrottledAsyncTaskScheduler::Make(**everything_, max_backlog_bytes_);
    return absl::OkStatus();
  }

 private:
  struct Partition {
    PartitionWriter writer;
    std::int64_t waiting_rows = 0;
    std::int64_t waiting_bytes = 0;
    std::int64_t rows_taken = 0;
  };

  bool partitioned() const { return !job_->key_columns.empty(); }

  std::int64_t GroupBytes() const {
    const WriteTarget& target = job_->target;
    const bool has_groups =
        target.format == Format::kParquet || (partitioned() && job_->destination->buffers_files());
    // Encoded rows are smaller, so this leaves a file a few groups to find its size with.
    const std::int64_t by_file =
        job_->options.target_file_bytes.value_or(2 * kGroupBytes) / (has_groups ? 2 : 8);
    return std::max<std::int64_t>(
        std::min({has_groups ? kGroupBytes : kTextGroupBytes, context().lane_bytes(), by_file}), 1);
  }

  Future<> Consume(int /*input*/, Batch batch) override {
    if (schema() != nullptr) TANDEM_RETURN_IF_ERROR(EmitNow(batch));
    TANDEM_RETURN_IF_ERROR(Compact(batch, pool()));
    return in_order_.Insert(std::move(batch));
  }

  Status Deliver(Batch batch) {
    bytes_in_run_ += batch.bytes();
    run_.push_back(std::move(batch));
    if (bytes_in_run_ >= run_bytes_) SendRun();
    return absl::OkStatus();
  }

  // Counts bytes that are on their way out, and pauses the input while there are too many.
  std::shared_ptr<void> AddBacklog(std::int64_t bytes) {
    const auto add = [this](std::int64_t change) {
      const std::scoped_lock lock(mutex_);
      backlog_bytes_ += change;
      if (backlog_bytes_ <= max_backlog_bytes_) hold_.reset();
      if (backlog_bytes_ > max_backlog_bytes_ && hold_ == nullptr) hold_ = HoldInput();
    };
    add(bytes);
    return {this, [add, bytes](void*) { add(-bytes); }};
  }

  // Runs are scattered in parallel, and stored in order.
  void SendRun() {
    auto promise = std::make_shared<Promise<Scattered>>();
    Future<Scattered> scattered = promise->GetFuture();
    Launch("scatter run", [this, promise = std::move(promise), run = std::exchange(run_, {}),
                           number = next_run_++]() mutable {
      promise->MarkFinished(ScatterRun(std::exchange(run, {}), number));
      return MakeReadyFuture();
    });
    in_run_order_->AddSimpleTask(
        [this, scattered = std::move(scattered),
         backlog = AddBacklog(std::exchange(bytes_in_run_, 0))]() mutable {
          return StoreRun(std::move(scattered));
        },
        {.name = "run's turn"});
  }

  StatusOr<Scattered> ScatterRun(std::vector<Batch> run, std::int64_t number) const {
    std::vector<Batch> data;
    for (const Batch& batch : run)
      data.push_back({batch.Pick(job_->data_columns),
                      batch.rows,
                      {number, static_cast<std::int32_t>(data.size())}});
    Scattered scattered;
    if (!partitioned()) {
      scattered.directories = {""};
      for (Batch& batch : data) scattered.batches.push_back({0, std::move(batch)});
      return scattered;
    }
    std::vector<TypePtr> types;
    for (const FieldPtr& key : job_->keys->fields()) types.push_back(key->type());
    GroupIndex index(types, HashOptionsOf(context()));
    const auto route = [&](const Batch& batch, std::uint32_t* partitions) {
      return index.Assign(run[batch.position.part].Pick(job_->key_columns), batch.rows, partitions);
    };
    TANDEM_ASSIGN_OR_RETURN(scattered.batches, Scatter(data, route, number, pool()));
    TANDEM_ASSIGN_OR_RETURN(const std::vector<Batch> keys, index.TakeKeys());
    for (const Batch& batch : keys) {
      const std::size_t first = scattered.directories.size();
      scattered.directories.resize(first + batch.rows);
      for (int key = 0; key < job_->keys->num_fields(); ++key) {
        TANDEM_ASSIGN_OR_RETURN(const ArrayPtr texts, PartitionTexts(batch.columns[key], pool()));
        for (std::int64_t row = 0; row < batch.rows; ++row) {
          const auto value =
              texts->IsNull(row) ? std::nullopt : std::optional(Strings(*texts)[row]);
          absl::StrAppend(&scattered.directories[first + row], key == 0 ? "" : "/",
                          PartitionDirectory(job_->keys->field(key)->name(), value));
        }
      }
    }
    return scattered;
  }

  StatusOr<int> PartitionOf(const std::string& directory) {
    const auto [entry, added] = partition_of_.try_emplace(directory, partitions_.size());
    if (!added) return entry->second;
    if (partitions_.size() == kMaxPartitions)
      return absl::ResourceExhaustedError(absl::StrCat("the rows fall into more than the limit of ",
                                                       kMaxPartitions, " partitions"));
    partitions_.push_back(std::unique_ptr<Partition>(
        new Partition{{context(), **everything_, *job_, directory, open_files_}}));
    return entry->second;
  }

  Future<> StoreRun(Future<Scattered> scattering) {
    TANDEM_CO_ASSIGN_OR_RETURN(Scattered run,
                               co_await context().cpu().Transfer(std::move(scattering)));
    std::vector<int> touched;
    for (const std::string& directory : run.directories) {
      TANDEM_CO_ASSIGN_OR_RETURN(touched.emplace_back(), PartitionOf(directory));
    }
    for (PartitionedBatch& item : run.batches) {
      item.partition = touched[item.partition];
      partitions_[item.partition]->waiting_rows += item.batch.rows;
      partitions_[item.partition]->waiting_bytes += item.batch.bytes();
    }
    TANDEM_CO_RETURN_IF_ERROR(co_await store_.Append(std::move(run.batches)));
    for (const int index : touched) {
      if (partitions_[index]->waiting_rows >= kGroupRows ||
          partitions_[index]->waiting_bytes >= group_bytes_)
        Flush(index, /*last=*/false);
    }
    co_return absl::OkStatus();
  }

  // Some consecutive rows of some pieces.
  struct Group {
    Pieces pieces;
    std::int64_t skip = 0;
    std::int64_t rows = 0;
  };

  // Cuts what is waiting into groups of even size, none of which straddles a limit on a file's
  // rows.
  std::vector<Group> TakeGroups(int index) {
    Partition& partition = *partitions_[index];
    const std::int64_t count =
        std::max<std::int64_t>({partition.waiting_rows / kGroupRows,
                                std::exchange(partition.waiting_bytes, 0) / group_bytes_, 1});
    const std::int64_t group_rows = (std::exchange(partition.waiting_rows, 0) + count - 1) / count;
    const std::int64_t file_rows =
        job_->options.max_rows_per_file.value_or(std::numeric_limits<std::int64_t>::max());
    std::vector<Group> groups;
    for (const Piece& piece : store_.Take(index)) {
      for (std::int64_t used = 0; used < piece.rows;) {
        if (groups.empty() || groups.back().rows == group_rows ||
            partition.rows_taken % file_rows == 0)
          groups.push_back({.skip = used});
        const std::int64_t rows = std::min({piece.rows - used, group_rows - groups.back().rows,
                                            file_rows - partition.rows_taken % file_rows});
        groups.back().pieces.push_back(piece);
        groups.back().rows += rows;
        partition.rows_taken += rows;
        used += rows;
      }
    }
    return groups;
  }

  // A group keeps its permit until it is written, and a partition's last until its file is closed.
  void Flush(int index, bool last) {
    PartitionWriter& writer = partitions_[index]->writer;
    std::vector<Group> groups = TakeGroups(index);
    const bool needs_a_file = job_->kept_schema == nullptr;
    for (Group& group : groups) {
      Promise<EncodedGroup> encoded;
      Future<> written = writer.Write(encoded.GetFuture(), group.rows);
      if (last && &group == &groups.back()) written = writer.End(needs_a_file);
      const std::int64_t bytes = TotalBytes(group.pieces);
      auto task = [this, group = std::move(group), encoded = std::move(encoded),
                   written = std::move(written), backlog = AddBacklog(bytes)]() mutable {
        return context()
            .cpu()
            .Submit([this, &group] { return Encode(std::move(group)); }, {.name = "encode"})
            .Then([&](EncodedGroup bytes) {
              encoded.MarkFinished(std::move(bytes));
              return std::move(written);
            });
      };
      // Tiny groups cost more than their bytes: each is a task, and soon a file.
      encoders_->AddSimpleTask(
          std::move(task),
          {.name = "encoder throttle",
           .cost = std::max(
               bytes, max_backlog_bytes_ / (context().threads() + 2 * context().io().capacity()))});
    }
    if (last && groups.empty()) std::ignore = writer.End(needs_a_file);
  }

  Future<EncodedGroup> Encode(Group group) {
    TANDEM_CO_RETURN_IF_ERROR(context().stop_token().status());
    TANDEM_CO_ASSIGN_OR_RETURN(std::vector<Batch> batches,
                               co_await LoadPieces(context(), std::move(group.pieces)));
    for (Batch& batch : batches) {
      batch = batch.Slice(group.skip, std::min(group.rows, batch.rows - group.skip));
      group.rows -= batch.rows;
      group.skip = 0;
    }
    co_return Timed([&] { return job_->encoder->Encode(batches); });
  }

  Future<> Finish(int /*input*/) override {
    if (!run_.empty()) SendRun();
    in_run_order_->AddSimpleTask([this]() -> Status {
      if (partitions_.empty())
        TANDEM_RETURN_IF_ERROR(PartitionOf(""));  // For a file that holds the schema.
      for (int index = 0; index < std::ssize(partitions_); ++index) Flush(index, /*last=*/true);
      return absl::OkStatus();
    });
    everything_->Release();
    return schema() != nullptr ? FinishOutput() : absl::OkStatus();
  }

  void Complete() {
    if (schema() == nullptr) context().stats().rows = job_->rows.load();
    MarkComplete();
  }

  const std::shared_ptr<WriteJob> job_;
  const std::int64_t group_bytes_;
  const std::int64_t run_bytes_;
  const std::int64_t max_backlog_bytes_;
  MemoryAccount account_;
  SpillStore store_;
  Counter open_files_ = 0;
  std::optional<AsyncTaskGroup> everything_;
  std::shared_ptr<ThrottledAsyncTaskScheduler> in_run_order_;
  std::shared_ptr<ThrottledAsyncTaskScheduler> encoders_;

  // These belong to whoever is delivering.
  Resequencer in_order_{*this, [this](Batch batch) { return Deliver(std::move(batch)); }};
  std::vector<Batch> run_;
  std::int64_t bytes_in_run_ = 0;
  std::int64_t next_run_ = 0;

  // These belong to the run whose turn it is.
  absl::flat_hash_map<std::string, int> partition_of_;
  std::vector<std::unique_ptr<Partition>> partitions_;

  std::mutex mutex_;  // Guards all below.
  std::int64_t backlog_bytes_ = 0;
  InputHold hold_;
};

}  // namespace

ExecNode* AddWriteNode(ExecPlan& plan, ExecNode* input, std::shared_ptr<WriteJob> job, bool tee) {
  NodeTraits traits{.label = tee ? "tee" : "write",
                    .detail = job->options.uri == "-" ? "standard output" : job->target.Display(),
                    .inputs = {{input}},
                    .schema = tee ? input->schema() : nullptr,
                    .ordered = input->ordered(),
                    .accepts_codes = true,
                    .runs_to_end = tee};
  return plan.Add<WriteNode>(std::move(traits), std::move(job));
}

}  // namespace tandem::acero_lite
