// Converts between Arrow's arrays, of any type, and columns of the working types.
#pragma once

#include <memory>
#include <vector>

#include "arrow/type_fwd.h"

#include "tandem/acero_lite/data/batch.h"

namespace tandem::acero_lite {

using RecordBatchPtr = std::shared_ptr<arrow::RecordBatch>;

// Registers Arrow's kernels. May be repeated.
Status InitializeArrow();

// Arrow's checked cast. Copies nothing if the type is already right.
StatusOr<ArrayPtr> CastArray(const ArrayPtr& array, const TypePtr& type, Pool* pool);

// The same for a column, which comes out plain unless its type is already right.
StatusOr<Column> CastColumn(const Column& column, const TypePtr& type, Pool* pool);

// Copies nothing if the array is already of a working type.
StatusOr<Column> ImportColumn(const ArrayPtr& array, Pool* pool);
StatusOr<Batch> ImportBatch(const arrow::RecordBatch& batch, Pool* pool);

// `schema` declares types whose working types are the batch's.
StatusOr<ArrayPtr> ExportColumn(const Column& column, const TypePtr& type, Pool* pool);
StatusOr<RecordBatchPtr> ExportBatch(const Batch& batch, const SchemaPtr& schema, Pool* pool);

// How many of a record batch's rows make one of our batches.
int RowsPerBatch(const arrow::RecordBatch& batch, int max_rows);

}  // namespace tandem::acero_lite
