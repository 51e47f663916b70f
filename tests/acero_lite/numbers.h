// Sources and results with one column, `n`, that counts from zero.
#pragma once

#include <atomic>
#include <cstdint>
#include <numeric>
#include <vector>

#include "arrow/array.h"
#include "arrow/table.h"
#include "gtest/gtest.h"

#include "tandem/acero_lite/planner/query.h"

namespace tandem::test {

inline std::vector<std::int64_t> Range(std::int64_t count, std::int64_t first = 0) {
  std::vector<std::int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

inline std::shared_ptr<arrow::RecordBatch> NumberBatch(std::int64_t rows, std::int64_t first = 0) {
  return arrow::RecordBatch::Make(
      arrow::schema({arrow::field("n", arrow::int64())}), rows,
      {std::make_shared<arrow::Int64Array>(rows, arrow::Buffer::FromVector(Range(rows, first)))});
}

inline acero_lite::Declaration NumberTable(std::int64_t rows) {
  return acero_lite::Declaration::FromTable(*arrow::Table::FromRecordBatches({NumberBatch(rows)}));
}

inline std::vector<std::int64_t> NumbersIn(const arrow::RecordBatch& batch) {
  const auto* values = batch.column_data(0)->GetValues<std::int64_t>(1);
  return {values, values + batch.num_rows()};
}

inline std::vector<std::int64_t> NumbersIn(const arrow::Table& table) {
  return NumbersIn(**table.CombineChunksToBatch());
}

// Fails the test if the query fails.
inline std::vector<std::int64_t> Numbers(Runtime& runtime, acero_lite::Declaration declaration,
                                         acero_lite::QueryOptions options = {}) {
  const absl::StatusOr<acero_lite::TablePtr> table =
      runtime.Wait(ToTable(runtime, std::move(declaration), std::move(options)));
  if (table.ok()) return NumbersIn(**table);
  ADD_FAILURE() << table.status();
  return {};
}

// Makes its batches on demand, and counts the demands.
class NumberSource {
 public:
  static constexpr std::int64_t kEndless = std::int64_t{1} << 40;

  explicit NumberSource(std::int64_t batches, std::int64_t rows_per_batch = 4)
      : batches_(batches), rows_(rows_per_batch) {}

  acero_lite::Declaration Declare() {
    return acero_lite::Declaration::FromPull(
        NumberBatch(0)->schema(), [this]() -> Future<acero_lite::RecordBatchPtr> {
          const std::int64_t index = pulls_++;
          return index < batches_ ? NumberBatch(rows_, index * rows_) : nullptr;
        });
  }

  std::int64_t pulls() const { return pulls_; }

 private:
  const std::int64_t batches_;
  const std::int64_t rows_;
  std::atomic<std::int64_t> pulls_ = 0;
};

}  // namespace tandem::test
