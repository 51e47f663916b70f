#include "tandem/acero_lite/cli/compare_support.h"

#include <cmath>
#include <random>

#include "absl/hash/hash.h"
#include "absl/strings/str_replace.h"
#include "arrow/record_batch.h"

#include "tandem/acero_lite/data/gather.h"
#include "tandem/acero_lite/expr/operators.h"
#include "tandem/acero_lite/write/cell_text.h"

namespace tandem::acero_lite::cli {
namespace {

constexpr std::int64_t kSampleFiles = 64;
constexpr std::int64_t kRowsPerFile = 100'000;

StatusOr<RecordBatchPtr> SampleRows(const SchemaPtr& schema, std::mt19937_64& random) {
  constexpr std::array<std::string_view, 6> kRegions = {"north", "south", "east",
                                                        "west",  "coast", "inland"};
  constexpr std::int32_t kFirstDay = 20'089;  // 2025-01-01.
  Pool* pool = arrow::default_memory_pool();
  PodVector<std::int32_t> days(pool);
  PodVector<double> prices(pool);
  PodVector<double> discounts(pool);
  StringsBuilder regions(pool);
  for (std::int64_t row = 0; row < kRowsPerFile; ++row) {
    days.push_back(kFirstDay + static_cast<std::int32_t>(random() % 730));
    prices.push_back(static_cast<double>(random() % 1'000'000) / 100);
    discounts.push_back(static_cast<double>(random() % 11) / 100);
    regions.Append(kRegions[random() % kRegions.size()]);
  }
  TANDEM_ASSIGN_OR_RETURN(ArrayPtr region, std::move(regions).Finish(arrow::utf8()));
  return arrow::RecordBatch::Make(
      schema, kRowsPerFile,
      std::vector{MakeFlat(arrow::date32(), std::move(days)), std::move(region),
                  MakeFlat(arrow::float64(), std::move(prices)),
                  MakeFlat(arrow::float64(), std::move(discounts))});
}

}  // namespace

StatusOr<std::string> WriteSample(Runtime& runtime, const std::string& directory,
                                  const StopToken& stop) {
  const SchemaPtr schema = arrow::schema({{"day", arrow::date32()},
                                          {"region", arrow::utf8()},
                                          {"price", arrow::float64()},
                                          {"discount", arrow::float64()}});
  std::mt19937_64
      random;  // NOLINT(bugprone-random-generator-seed): the sample is the same every time.
  std::int64_t files = 0;
  const auto pull = [&]() -> Future<RecordBatchPtr> {
    return files++ < kSampleFiles ? SampleRows(schema, random) : nullptr;
  };
  TANDEM_RETURN_IF_ERROR(
      runtime.Wait(Write(runtime, Declaration::FromPull(schema, pull),
                         {.uri = directory, .max_rows_per_file = kRowsPerFile}, {.stop = stop})));
  return absl::StrCat(
      "FROM '", absl::StrReplaceAll(directory, {{"'", "''"}}),
      "' |> WHERE day >= DATE '2025-03-01' |> AGGREGATE sum(price * (1 - discount)) AS revenue, "
      "avg(discount) AS discount, count(*) AS sales GROUP BY region");
}

Status ResultDigest::Add(const arrow::RecordBatch& batch) {
  Pool* pool = arrow::default_memory_pool();
  TANDEM_ASSIGN_OR_RETURN(const Batch rows, ImportBatch(batch, pool));
  std::vector<std::uint64_t> hashes(rows.rows);
  std::string text;
  for (const Column& column : rows.columns) {
    if (IsFloating(*column.type())) continue;
    TANDEM_ASSIGN_OR_RETURN(const CellText cells, CellText::Make(column, pool));
    for (std::int64_t row = 0; row < rows.rows; ++row)
      hashes[row] = absl::HashOf(hashes[row], cells.IsNull(row),
                                 cells.IsNull(row) ? "" : cells.Plain(row, text));
  }
  floats_.resize(rows.columns.size());
  for (std::size_t i = 0; i < floats_.size(); ++i) {
    if (!IsFloating(*rows.columns[i].type())) continue;
    TANDEM_ASSIGN_OR_RETURN(const Column doubles,
                            CastColumn(rows.columns[i], arrow::float64(), pool));
    TANDEM_ASSIGN_OR_RETURN(const ArrayPtr values, Flatten(doubles, pool));
    for (std::int64_t row = 0; row < rows.rows; ++row) {
      const double value = values->GetValues<double>(1)[row];
      if (values->IsNull(row) || !std::isfinite(value)) {
        hash_ += absl::HashOf(hashes[row], i,
                              values->IsNull(row) ? 0
                              : std::isnan(value) ? 1
                              : value > 0         ? 2
                                                  : 3);
        continue;
      }
      // The weight ties the value to the rest of its row.
      floats_[i].weighted += value * static_cast<long double>(1 + hashes[row] % 16);
      floats_[i].magnitude += std::abs(value);
    }
  }
  for (const std::uint64_t hash : hashes) hash_ += hash;
  rows_ += rows.rows;
  return absl::OkStatus();
}

bool ResultDigest::AgreesWith(const ResultDigest& other) const {
  const auto close = [](const FloatSum& a, const FloatSum& b) {
    return std::abs(a.weighted - b.weighted) <= 1e-8 * a.magnitude;
  };
  return rows_ == other.rows_ && hash_ == other.hash_ &&
         std::ranges::equal(floats_, other.floats_, close);
}

}  // namespace tandem::acero_lite::cli
