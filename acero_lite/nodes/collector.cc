#include "tandem/acero_lite/nodes/collector.h"

#include "tandem/acero_lite/data/gather.h"

namespace tandem::acero_lite {

Collector::Collector(QueryContext& context, MemoryAccount& account,
                     const SpillStore::Options& options, Router route)
    : context_(context),
      route_(std::move(route)),
      store_(context, account, options),
      runs_(context.threads(), [] { return std::make_unique<Run>(); }) {}

Future<> Collector::Add(Batch batch) {
  if (batch.rows == 0) return MakeReadyFuture();
  TANDEM_RETURN_IF_ERROR(Compact(batch, context_.pool()));
  auto run = runs_.Acquire();
  run->bytes += batch.bytes();
  run->batches.push_back(std::move(batch));
  if (run->bytes < context_.thread_bytes()) return MakeReadyFuture();
  Run full = std::exchange(*run, {});
  run.reset();
  return Store(std::move(full));
}

Future<> Collector::Flush() {
  for (const std::unique_ptr<Run>& run : runs_.TakeAll())
    TANDEM_CO_RETURN_IF_ERROR(co_await Store(std::move(*run)));
  co_return absl::OkStatus();
}

Future<> Collector::Store(Run run) {
  std::vector<PartitionedBatch> batches;
  if (route_ == nullptr) {
    for (Batch& batch : run.batches) batches.push_back({0, std::move(batch)});
  } else {
    TANDEM_ASSIGN_OR_RETURN(batches, Scatter(run.batches, route_, 0, context_.pool()));
  }
  run = {};
  return batches.empty() ? MakeReadyFuture() : store_.Append(std::move(batches));
}

HashOptions HashOptionsOf(const QueryContext& context) {
  return {context.pool(), context.options().stress.collide_hashes, context.thread_bytes() / 2};
}

Router HashRouter(const QueryContext& context, std::size_t key_count, int bits, int level) {
  return [options = HashOptionsOf(context), key_count, bits, level](
             const Batch& batch, std::uint32_t* partitions) -> Status {
    EqualityKeys keys(options.pool, options.collide);
    TANDEM_RETURN_IF_ERROR(keys.Load(std::span(batch.columns).first(key_count), batch.rows));
    PodVector<std::uint64_t> hashes(options.pool, batch.rows);
    keys.Hash(hashes.data());
    for (std::int64_t row = 0; row < batch.rows; ++row)
      partitions[row] = keys.HashWord(hashes[row] + level) >> (64 - bits);
    return absl::OkStatus();
  };
}

}  // namespace tandem::acero_lite
