// Rows and bytes per second of two queries over Parquet, on each backend and on Arrow's Acero.
//
// Usage: scan LINEITEM_DIRECTORY [--benchmark_...]. //bench:queries generates the data.

#include <filesystem>
#include <iostream>

#include "arrow/acero/exec_plan.h"
#include "arrow/acero/options.h"
#include "arrow/compute/initialize.h"
#include "arrow/dataset/api.h"
#include "arrow/dataset/plan.h"
#include "arrow/filesystem/localfs.h"
#include "benchmark/benchmark.h"

#include "tandem/acero_lite/planner/query.h"
#include "tandem/acero_lite/sql/parser.h"
#include "tandem/backends/backend.h"

namespace tandem::acero_lite {
namespace {

namespace ac = arrow::acero;
namespace cp = arrow::compute;
namespace ds = arrow::dataset;

// Sums of expressions over the rows that pass a filter.
struct Query {
  std::string name;
  std::string stages;
  std::vector<std::string> columns;
  cp::Expression filter;
  std::vector<cp::Expression> sums;
  std::vector<std::string> keys;
};

std::vector<Query> Queries() {
  const auto day = [](int days) {
    return cp::literal(std::make_shared<arrow::Date32Scalar>(days));
  };
  const cp::Expression one = cp::literal(1.0);
  const cp::Expression shipped = cp::field_ref("l_shipdate");
  const cp::Expression price = cp::field_ref("l_extendedprice");
  const cp::Expression discount = cp::field_ref("l_discount");
  const cp::Expression quantity = cp::field_ref("l_quantity");
  const cp::Expression net = cp::call("multiply", {price, cp::call("subtract", {one, discount})});
  const cp::Expression gross =
      cp::call("multiply", {net, cp::call("add", {one, cp::field_ref("l_tax")})});
  return {{"q1",
           "WHERE l_shipdate <= '1998-09-02' |> EXTEND l_extendedprice * (1 - l_discount) AS net "
           "|> AGGREGATE sum(l_quantity), sum(l_extendedprice), sum(net), sum(net * (1 + l_tax)), "
           "sum(l_discount) GROUP BY l_returnflag, l_linestatus",
           {"l_shipdate", "l_quantity", "l_extendedprice", "l_discount", "l_tax", "l_returnflag",
            "l_linestatus"},
           cp::less_equal(shipped, day(10471)),
           {quantity, price, net, gross, discount},
           {"l_returnflag", "l_linestatus"}},
          {"q6",
           "WHERE l_shipdate >= '1994-01-01' AND l_shipdate < '1995-01-01' AND l_quantity < 24 "
           "AND l_discount BETWEEN 0.05 AND 0.07 |> AGGREGATE sum(l_extendedprice * l_discount)",
           {"l_shipdate", "l_quantity", "l_extendedprice", "l_discount"},
           cp::and_({cp::greater_equal(shipped, day(8766)), cp::less(shipped, day(9131)),
                     cp::less(quantity, cp::literal(24.0)),
                     cp::greater_equal(discount, cp::literal(0.05)),
                     cp::less_equal(discount, cp::literal(0.07))}),
           {cp::call("multiply", {price, discount})}}};
}

arrow::Result<std::shared_ptr<ds::Dataset>> OpenDataset(const std::string& directory) {
  arrow::fs::FileSelector files;
  files.base_dir = directory;
  ARROW_ASSIGN_OR_RAISE(
      const auto factory,
      ds::FileSystemDatasetFactory::Make(std::make_shared<arrow::fs::LocalFileSystem>(), files,
                                         std::make_shared<ds::ParquetFileFormat>(), {}));
  return factory->Finish();
}

arrow::Status RunOnAcero(const Query& query, const std::string& directory) {
  ARROW_ASSIGN_OR_RAISE(const auto dataset, OpenDataset(directory));
  const auto scan = std::make_shared<ds::ScanOptions>();
  scan->filter = query.filter;
  ARROW_ASSIGN_OR_RAISE(auto read,
                        ds::ProjectionDescr::FromNames(query.columns, *dataset->schema()));
  ds::SetProjection(scan.get(), std::move(read));
  std::vector<cp::Expression> values = query.sums;
  std::vector<cp::Aggregate> sums;
  std::vector<arrow::FieldRef> keys;
  for (int i = 0; i < std::ssize(values); ++i)
    sums.emplace_back(query.keys.empty() ? "sum" : "hash_sum", arrow::FieldRef(i), "sum");
  for (const std::string& key : query.keys) {
    keys.emplace_back(static_cast<int>(values.size()));
    values.push_back(cp::field_ref(key));
  }
  return ac::DeclarationToTable(
             ac::Declaration::Sequence({{"scan", ds::ScanNodeOptions(dataset, scan)},
                                        {"filter", ac::FilterNodeOptions(query.filter)},
                                        {"project", ac::ProjectNodeOptions(values)},
                                        {"aggregate", ac::AggregateNodeOptions(sums, keys)}}))
      .status();
}

Status RunOnTandem(Runtime& runtime, const Query& query, const std::string& directory) {
  TANDEM_ASSIGN_OR_RETURN(const Declaration plan,
                          ParsePipeline("FROM '" + directory + "' |> " + query.stages));
  return runtime.Wait(ToTable(runtime, plan)).status();
}

void Register(const std::string& directory) {
  const std::int64_t rows = OpenDataset(directory)
                                .ValueOrDie()
                                ->NewScan()
                                .ValueOrDie()
                                ->Finish()
                                .ValueOrDie()
                                ->CountRows()
                                .ValueOrDie();
  std::int64_t bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator(directory))
    bytes += static_cast<std::int64_t>(file.file_size());

  const auto add = [=](const std::string& name, auto run) {
    benchmark::RegisterBenchmark(name,
                                 [=](benchmark::State& state) {
                                   run(state);
                                   state.SetItemsProcessed(state.iterations() * rows);
                                   state.SetBytesProcessed(state.iterations() * bytes);
                                 })
        ->UseRealTime()
        ->MeasureProcessCPUTime()
        ->Unit(benchmark::kMillisecond);
  };
  for (const Query& query : Queries()) {
    add(query.name + "/acero", [=](benchmark::State& state) {
      while (state.KeepRunning()) {
        if (const auto ran = RunOnAcero(query, directory); !ran.ok())
          state.SkipWithError(ran.ToString());
      }
    });
    for (const Backend* cpu :
         {&kFifoBackend, &kStealingBackend, &kTbbBackend, &kAsioBackend, &kSerialBackend}) {
      add(absl::StrCat(query.name, "/tandem_", cpu->name), [=](benchmark::State& state) {
        const auto runtime =
            MakeRuntime(*cpu, cpu == &kSerialBackend ? *cpu : kAsioBackend).value();
        while (state.KeepRunning()) {
          if (const Status ran = RunOnTandem(*runtime, query, directory); !ran.ok())
            state.SkipWithError(ran.ToString());
        }
      });
    }
  }
}

}  // namespace
}  // namespace tandem::acero_lite

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (argc != 2 || !arrow::compute::Initialize().ok()) {
    std::cerr << "usage: scan LINEITEM_DIRECTORY [--benchmark_...]\n";
    return 2;
  }
  arrow::dataset::internal::Initialize();
  tandem::acero_lite::Register(std::filesystem::absolute(argv[1]));
  benchmark::RunSpecifiedBenchmarks();
}
