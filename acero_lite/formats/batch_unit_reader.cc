#include "arrow/record_batch.h"

#include "tandem/acero_lite/data/exchange.h"
#include "tandem/acero_lite/data/gather.h"
#include "tandem/acero_lite/formats/file_format.h"

namespace tandem::acero_lite {
namespace {

class BatchUnitReader final : public UnitReader {
 public:
  BatchUnitReader(absl::AnyInvocable<StatusOr<RecordBatchPtr>()> next, QueryContext& context)
      : next_(std::move(next)), context_(context) {}

  StatusOr<std::int64_t> NextBatch() override {
    first_ += rows_;
    while (whole_ == nullptr || first_ == whole_->num_rows()) {
      TANDEM_ASSIGN_OR_RETURN(whole_, next_());
      if (whole_ == nullptr) return 0;
      first_ = 0;
      rows_ = RowsPerBatch(*whole_, context_.batch_rows());
    }
    return rows_ = std::min(rows_, whole_->num_rows() - first_);
  }

  StatusOr<Column> Fetch(int index, Selection selection) override {
    ArrayPtr array = whole_->column_data(index);
    if (rows_ < array->length) array = array->Slice(first_, rows_);
    TANDEM_ASSIGN_OR_RETURN(const Column column, ImportColumn(array, context_.pool()));
    return selection == nullptr ? column : Take(column, *selection, context_.pool());
  }

 private:
  absl::AnyInvocable<StatusOr<RecordBatchPtr>()> next_;
  QueryContext& context_;
  RecordBatchPtr whole_;
  std::int64_t first_ = 0;  // The current batch's place in whole_.
  std::int64_t rows_ = 0;
};

}  // namespace

UnitReaderPtr MakeBatchUnitReader(absl::AnyInvocable<StatusOr<RecordBatchPtr>()> next,
                                  QueryContext& context) {
  return std::make_unique<BatchUnitReader>(std::move(next), context);
}

}  // namespace tandem::acero_lite
