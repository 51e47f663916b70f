#include "tandem/acero_lite/data/exchange.h"

#include <numeric>

#include "arrow/array/array_base.h"
#include "arrow/array/util.h"
#include "arrow/compute/api_vector.h"
#include "arrow/compute/cast.h"
#include "arrow/compute/exec.h"
#include "arrow/compute/initialize.h"
#include "arrow/datum.h"
#include "arrow/extension_type.h"
#include "arrow/record_batch.h"
#include "arrow/util/byte_size.h"

#include "tandem/acero_lite/data/gather.h"

namespace tandem::acero_lite {
namespace {

using arrow::Type;

ArrayPtr Retyped(const arrow::ArrayData& array, TypePtr type, ArrayPtr dictionary) {
  ArrayPtr copy = array.Copy();
  copy->type = std::move(type);
  copy->dictionary = std::move(dictionary);
  return copy;
}

StatusOr<ArrayPtr> CallKernel(const char* name, const ArrayPtr& array, Pool* pool,
                              const arrow::compute::FunctionOptions* options = nullptr) {
  arrow::compute::ExecContext context(pool);
  TANDEM_ASSIGN_OR_RETURN(const arrow::Datum result,
                          arrow::compute::CallFunction(name, {array}, options, &context));
  return result.array();
}

StatusOr<Column> ImportDictionary(const arrow::ArrayData& array, Pool* pool) {
  const auto& type = static_cast<const arrow::DictionaryType&>(*array.type);
  TANDEM_ASSIGN_OR_RETURN(const Column imported, ImportColumn(array.dictionary, pool));
  TANDEM_ASSIGN_OR_RETURN(ArrayPtr values, Flatten(imported, pool));
  TANDEM_ASSIGN_OR_RETURN(
      ArrayPtr codes, CastArray(Retyped(array, type.index_type(), nullptr), arrow::int32(), pool));
  if (const Validity valid(*codes); !valid.all()) {  // Arrow allows anything under a null.
    PodVector<std::int32_t> cleaned(pool, codes->length);
    const auto* dirty = codes->GetValues<std::int32_t>(1);
    for (std::int64_t i = 0; i < codes->length; ++i) cleaned[i] = valid[i] ? dirty[i] : 0;
    codes = MakeFlat(arrow::int32(), std::move(cleaned), ValidityBitmap(*codes, pool));
  }
  if (values->length == 0 || values->length > array.length || values->GetNullCount() != 0) {
    return TakeOrNull(values, codes, pool);
  }
  return Column(std::move(codes), std::make_shared<Dictionary>(std::move(values), array.length));
}

StatusOr<Column> Convert(const ArrayPtr& array, const TypePtr& working, Pool* pool) {
  switch (array->type->id()) {
    case Type::DICTIONARY:
      return ImportDictionary(*array, pool);
    case Type::EXTENSION: {
      const auto& type = static_cast<const arrow::ExtensionType&>(*array->type);
      return ImportColumn(Retyped(*array, type.storage_type(), array->dictionary), pool);
    }
    case Type::RUN_END_ENCODED: {
      TANDEM_ASSIGN_OR_RETURN(const ArrayPtr decoded, CallKernel("run_end_decode", array, pool));
      return ImportColumn(decoded, pool);
    }
    default:
      return CastArray(array, working, pool);
  }
}

StatusOr<ArrayPtr> Encode(const ArrayPtr& plain, Pool* pool) {
  if (!arrow::is_nested(*plain->type)) return CallKernel("dictionary_encode", plain, pool);
  // Arrow cannot hash nested values, so each row gets an entry of its own.
  PodVector<std::int32_t> codes(pool, plain->length);
  std::iota(codes.begin(), codes.end(), 0);
  const Validity valid(*plain);
  const ArrayPtr encoded =
      MakeFlat(arrow::int32(), std::move(codes),
               MakeBitmap(plain->length, pool, [&](std::int64_t row) { return valid[row]; }));
  encoded->dictionary = plain;
  return encoded;
}

StatusOr<ArrayPtr> ExportDictionary(Column column, const TypePtr& type, Pool* pool) {
  const auto& declared = static_cast<const arrow::DictionaryType&>(*type);
  // Narrow indices may not reach all of a dictionary that has repeats or unused values.
  const bool reachable = column.coded() && (declared.index_type()->byte_width() >= 4 ||
                                            column.dictionary()->size() <= 127);
  ArrayPtr codes = column.data();
  ArrayPtr values = reachable ? column.dictionary()->values() : nullptr;
  if (!reachable) {
    TANDEM_ASSIGN_OR_RETURN(const ArrayPtr plain, Flatten(column, pool));
    TANDEM_ASSIGN_OR_RETURN(const ArrayPtr encoded, Encode(plain, pool));
    codes = Retyped(*encoded, arrow::int32(), nullptr);
    values = encoded->dictionary;
  }
  TANDEM_ASSIGN_OR_RETURN(codes, CastArray(codes, declared.index_type(), pool));
  TANDEM_ASSIGN_OR_RETURN(values, ExportColumn(values, declared.value_type(), pool));
  return Retyped(*codes, type, std::move(values));
}

}  // namespace

Status InitializeArrow() { return AsStatus(arrow::compute::Initialize()); }

StatusOr<ArrayPtr> CastArray(const ArrayPtr& array, const TypePtr& type, Pool* pool) {
  if (array->type->Equals(*type)) return array;
  arrow::compute::ExecContext context(pool);
  const auto options = arrow::compute::CastOptions::Safe(type);
  TANDEM_ASSIGN_OR_RETURN(const arrow::Datum cast, arrow::compute::Cast(array, options, &context));
  return cast.array();
}

StatusOr<Column> CastColumn(const Column& column, const TypePtr& type, Pool* pool) {
  if (column.type()->Equals(*type)) return column;
  if (column.type()->id() == Type::NA) return Column::Nulls(type, column.rows(), pool);
  TANDEM_ASSIGN_OR_RETURN(const ArrayPtr plain, Flatten(column, pool));
  return CastArray(plain, type, pool);
}

StatusOr<Column> ImportColumn(const ArrayPtr& array, Pool* pool) {
  const TypePtr working = WorkingType(array->type);
  if (working == array->type) return Column(array);
  TANDEM_ASSIGN_OR_RETURN(Column column, Convert(array, working, pool));
  column.set_original(array);
  return column;
}

StatusOr<Batch> ImportBatch(const arrow::RecordBatch& batch, Pool* pool) {
  Batch imported{.rows = batch.num_rows()};
  for (const ArrayPtr& array : batch.column_data()) {
    TANDEM_ASSIGN_OR_RETURN(imported.columns.emplace_back(), ImportColumn(array, pool));
  }
  return imported;
}

StatusOr<ArrayPtr> ExportColumn(const Column& column, const TypePtr& type, Pool* pool) {
  if (column.original() != nullptr && column.original()->type->Equals(*type)) {
    return column.original();
  }
  if (type->id() == Type::DICTIONARY) return ExportDictionary(column, type, pool);
  if (type->id() == Type::EXTENSION) {
    const TypePtr& storage_type = static_cast<const arrow::ExtensionType&>(*type).storage_type();
    TANDEM_ASSIGN_OR_RETURN(const ArrayPtr storage, ExportColumn(column, storage_type, pool));
    return Retyped(*storage, type, storage->dictionary);
  }
  if (type->id() == Type::RUN_END_ENCODED) {
    const auto& declared = static_cast<const arrow::RunEndEncodedType&>(*type);
    TANDEM_ASSIGN_OR_RETURN(const ArrayPtr values,
                            ExportColumn(column, declared.value_type(), pool));
    const arrow::compute::RunEndEncodeOptions options(declared.run_end_type());
    return CallKernel("run_end_encode", values, pool, &options);
  }
  TANDEM_ASSIGN_OR_RETURN(const ArrayPtr plain, Flatten(column, pool));
  return CastArray(plain, type, pool);
}

StatusOr<RecordBatchPtr> ExportBatch(const Batch& batch, const SchemaPtr& schema, Pool* pool) {
  std::vector<ArrayPtr> arrays(batch.columns.size());
  for (int i = 0; i < schema->num_fields(); ++i) {
    TANDEM_ASSIGN_OR_RETURN(arrays[i],
                            ExportColumn(batch.columns[i], schema->field(i)->type(), pool));
  }
  return arrow::RecordBatch::Make(schema, batch.rows, std::move(arrays));
}

int RowsPerBatch(const arrow::RecordBatch& batch, int max_rows) {
  const std::int64_t bytes = arrow::util::ReferencedBufferSize(batch).ValueOrElse(
      [&] { return arrow::util::TotalBufferSize(batch); });
  return RowsPerBatch(bytes / std::max<std::int64_t>(batch.num_rows(), 1), max_rows);
}

}  // namespace tandem::acero_lite
