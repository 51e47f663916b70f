#include "tandem/acero_lite/nodes/scanned_file.h"

#include "tandem/acero_lite/data/exchange.h"
#include "tandem/acero_lite/expr/type_names.h"
#include "tandem/acero_lite/formats/schema_union.h"

namespace tandem::acero_lite {

using Origin = ScanColumn::Origin;

namespace {

int CountLeaves(const arrow::DataType& type) {
  int leaves = type.num_fields() == 0 ? 1 : 0;
  for (const FieldPtr& field : type.fields()) leaves += CountLeaves(*field->type());
  return leaves;
}

}  // namespace

ScannedFile::ScannedFile(QueryContext& context, const ScanSpec& spec, const Layout& layout,
                         const DataFile& file)
    : context_(context), spec_(spec), layout_(layout), file_(file), sources_(spec.columns.size()) {}

Status ScannedFile::LoadConstants() {
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    const ScanColumn& column = spec_.columns[i];
    ArrayPtr value;
    if (column.origin == Origin::kPartition) {
      value = spec_.dataset->partitions.values.columns[column.index].data()->Slice(
          file_.partition_row, 1);
    } else if (column.origin == Origin::kPath) {
      StringsBuilder path(context_.pool());
      path.Append(spec_.dataset->location.Display(file_.entry.path));
      TANDEM_ASSIGN_OR_RETURN(value, std::move(path).Finish(arrow::utf8()));
    }
    if (value != nullptr && value->IsValid(0))
      sources_[i].constant =
          std::make_shared<Dictionary>(value, std::numeric_limits<std::int32_t>::max());
  }
  return absl::OkStatus();
}

Future<> ScannedFile::Open() {
  const Dataset& dataset = *spec_.dataset;
  const InputFilePtr input = dataset.Open(context_, file_);
  std::shared_ptr<const void> details = file_.details;
  if (details == nullptr) {
    if (!file_.inspected) ++context_.stats().files_opened;
    StatusOr<FileSummary> summary = co_await dataset.format->Inspect(input);
    if (!summary.ok()) co_return Blame(summary.status());
    details = std::move(summary->details);
  }
  StatusOr<FileScannerPtr> scanner =
      co_await dataset.format->Open(input, std::move(details), dataset.file_schema);
  if (!scanner.ok()) co_return Blame(scanner.status());
  scanner_ = *std::move(scanner);
  co_return Blame(SelectColumns());
}

Status ScannedFile::SelectColumns() {
  const arrow::Schema& dataset = *spec_.dataset->file_schema;
  const SchemaPtr own = scanner_->schema();
  const std::vector<int> matches = MatchFields(*own, dataset);
  std::vector<int> own_index(dataset.num_fields(), -1);
  for (int i = 0; i < own->num_fields(); ++i) {
    if (matches[i] < 0)
      return DataError("it has a column '", own->field(i)->name(),
                       "' that the first file lacks; use schema => 'union'");
    own_index[matches[i]] = i;
  }
  std::vector<int> selected;
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    const ScanColumn& column = spec_.columns[i];
    if (column.origin != Origin::kFile || own_index[column.index] < 0) continue;
    const FieldPtr& field = own->field(own_index[column.index]);
    const TypePtr type = WorkingType(field->type());
    // A cast would quietly drop the fields of a struct that the first file lacks.
    if (const TypePtr both = WidenedType(column.type, type);
        both == nullptr ||
        (arrow::is_nested(type->id()) && CountLeaves(*both) > CountLeaves(*column.type))) {
      return DataError("column '", field->name(), "' is ", TypeName(*type), " here but ",
                       TypeName(*column.type), " in the first file");
    }
    sources_[i].selected = static_cast<int>(selected.size());
    sources_[i].same_scale = type->Equals(*column.type) || (arrow::is_integer(type->id()) &&
                                                            arrow::is_integer(column.type->id()));
    selected.push_back(own_index[column.index]);
  }
  return scanner_->Select(std::move(selected));
}

Future<std::optional<ScanUnit>> ScannedFile::NextUnit() {
  return scanner_->Next().Then(
      [](std::optional<ScanUnit> unit) { return unit; },
      [this](const Status& error) -> StatusOr<std::optional<ScanUnit>> { return Blame(error); });
}

ColumnFacts ScannedFile::FactsOf(int column, const ScanUnit* unit) const {
  const Source& source = sources_[column];
  if (source.constant != nullptr) return ColumnFacts::OfConstant(*source.constant->values());
  if (spec_.columns[column].origin == Origin::kFile && unit == nullptr) return {};
  if (source.selected < 0) return {.may_be_value = false};
  return source.same_scale && unit->facts != nullptr ? unit->facts(source.selected) : ColumnFacts();
}

bool ScannedFile::MayMatch(std::span<const BoundPtr> tests, const ScanUnit* unit) const {
  // Neighbouring tests are often of the same column.
  std::optional<std::pair<ColumnId, ColumnFacts>> latest;
  const auto facts = [&](ColumnId id) {
    if (!latest || latest->first != id) latest.emplace(id, FactsOf(layout_.IndexOf(id), unit));
    return latest->second;
  };
  return std::ranges::all_of(
      tests, [&](const BoundPtr& test) { return test->Possible(facts).may_be_true; });
}

StatusOr<Column> ScannedFile::Fetch(UnitReader& reader, int column, std::int64_t rows,
                                    Selection selection) const {
  const Source& source = sources_[column];
  const TypePtr& type = spec_.columns[column].type;
  if (selection != nullptr) rows = selection->size();
  if (source.constant != nullptr) return Column::Repeat(source.constant, rows, context_.pool());
  if (source.selected < 0) return Column::Nulls(type, rows, context_.pool());
  StatusOr<Column> fetched = reader.Fetch(source.selected, selection);
  if (fetched.ok() && !fetched->type()->Equals(*type))
    fetched = CastColumn(*fetched, type, context_.pool());
  if (!fetched.ok()) return Blame(fetched.status());
  return fetched;
}

Future<BatchStream> ScannedFile::Load(ScanUnit& unit,
                                      std::shared_ptr<const RowFilter> filter) const {
  const auto stream_of = [this, filter = std::move(filter)](UnitReaderPtr reader) -> BatchStream {
    return [this, filter, reader = std::move(reader)]() -> StatusOr<std::optional<Batch>> {
      const StatusOr<std::int64_t> rows = reader->NextBatch();
      if (!rows.ok()) return Blame(rows.status());
      if (*rows == 0) return std::nullopt;
      return filter->Apply(
          *rows, {},
          [&](int column, Selection selection) { return Fetch(*reader, column, *rows, selection); },
          context_.pool());
    };
  };
  return unit.load().Then(
      stream_of, [this](const Status& error) -> StatusOr<BatchStream> { return Blame(error); });
}

}  // namespace tandem::acero_lite
