#include <algorithm>

#include "absl/strings/match.h"
#include "arrow/record_batch.h"

#include "tandem/acero_lite/nodes/scan_node.h"
#include "tandem/acero_lite/planner/stage_binders.h"

namespace tandem::acero_lite {
namespace {

using Origin = ScanColumn::Origin;

constexpr double kGuessedRowBytes = 60;
// A stream of unknown length is better probed than built on.
constexpr double kUnknownRows = 1e12;

// Deals out runs of rows in turn, so that shards are even however the input is batched.
PullBatch Sharded(PullBatch pull, Shard shard) {
  constexpr std::int64_t kRunRows = 1024;
  struct State {
    RecordBatchPtr rest;
    std::int64_t row = 0;
  };
  return [pull = std::move(pull), shard, state = std::make_shared<State>()] {
    const bool has_rest = state->rest != nullptr && state->rest->num_rows() > 0;
    return (has_rest ? MakeReadyFuture(state->rest) : pull())
        .Then([shard, state](const RecordBatchPtr& batch) -> RecordBatchPtr {
          if (batch == nullptr) return nullptr;
          const std::int64_t rows = std::min(batch->num_rows(), kRunRows - state->row % kRunRows);
          const bool ours = state->row / kRunRows % shard.count == shard.index;
          state->row += rows;
          state->rest = batch->Slice(rows);
          return batch->Slice(0, ours ? rows : 0);
        });
  };
}

Scope ScopeOf(PlanBuilder& builder, const arrow::Schema& schema) {
  Scope scope;
  for (const FieldPtr& field : schema.fields()) scope.push_back(builder.NewNamedColumn(field));
  return scope;
}

}  // namespace

Relation BindScan(PlanBuilder& builder, std::shared_ptr<const Dataset> dataset, std::string uri,
                  Shard shard) {
  Scope scope;
  std::vector<ScanColumn> columns;
  const auto add = [&](const FieldPtr& field, Origin origin, int index) {
    columns.push_back({scope.emplace_back(builder.NewNamedColumn(field)).id,
                       WorkingType(field->type()), origin, index});
  };
  // A key that is also inside the files is one column, in the files' place, with the path's value.
  const arrow::Schema& keys = *dataset->partitions.schema;
  std::vector<bool> placed(keys.num_fields());
  for (int i = 0; i < dataset->file_schema->num_fields(); ++i) {
    const FieldPtr& field = dataset->file_schema->field(i);
    const int key = keys.GetFieldIndex(field->name());
    if (key >= 0) placed[key] = true;
    add(key >= 0 ? keys.field(key) : field, key >= 0 ? Origin::kPartition : Origin::kFile,
        key >= 0 ? key : i);
  }
  for (int key = 0; key < keys.num_fields(); ++key) {
    if (!placed[key]) add(keys.field(key), Origin::kPartition, key);
  }
  add(arrow::field("_file", arrow::utf8()), Origin::kPath, 0);
  scope.back().visibility = NamedColumn::Visibility::kOnRequest;

  const bool is_pipe = !dataset->files.empty() && dataset->files[0].pipe != nullptr;
  const double rows = is_pipe         ? kUnknownRows
                      : dataset->rows ? static_cast<double>(*dataset->rows)
                                      : static_cast<double>(dataset->bytes()) / kGuessedRowBytes;
  auto build = [&builder, dataset = std::move(dataset), columns = std::move(columns),
                uri = std::move(uri), shard](Demand demand) -> StatusOr<Built> {
    ScanSpec spec{.dataset = dataset,
                  .outputs = {demand.columns.begin(), demand.columns.end()},
                  .runtime_filters = demand.runtime_filters,
                  .limit = demand.limit,
                  .offset = demand.offset,
                  .top = demand.top,
                  .shard = shard};
    for (const Filter& filter : demand.filters)
      demand.Need(*spec.filters.emplace_back(filter.test));
    for (const RuntimeFilterPtr& filter : demand.runtime_filters) demand.Need(*filter->column());
    std::ranges::copy_if(columns, std::back_inserter(spec.columns), [&](const ScanColumn& column) {
      return demand.columns.contains(column.id);
    });
    std::string detail =
        absl::StrCat("'", uri, "' (", dataset->files.size(), " ", FormatName(dataset->format_name),
                     dataset->files.size() == 1 ? " file)" : " files)",
                     spec.outputs.empty() ? "" : " columns: ", builder.NamesOf(spec.outputs));
    if (!demand.filters.empty()) absl::StrAppend(&detail, "; where: ", TextOf(demand.filters));
    if (demand.limit) absl::StrAppend(&detail, "; limit: ", *demand.limit);
    NodeTraits traits = builder.Traits("scan", std::move(detail), {}, spec.outputs);
    traits.ordered = demand.ordered;
    const Layout layout(spec.outputs);
    return Built{AddScanNode(builder.plan(), std::move(traits), std::move(spec)), layout};
  };
  return {{std::move(build), IdsOf(scope), {rows}}, scope};
}

Relation BindSource(PlanBuilder& builder, const stages::Source& source, Shard shard) {
  const Scope scope = ScopeOf(builder, *source.schema);
  const auto build = [&builder, &source, shard, first_id = scope.empty() ? 0 : scope[0].id](
                         const Demand& demand) -> StatusOr<Built> {
    const std::vector<ColumnId> ids(demand.columns.begin(), demand.columns.end());
    std::vector<int> indices;
    for (const ColumnId id : ids) indices.push_back(id - first_id);
    TANDEM_ASSIGN_OR_RETURN(PullBatch pull, source.open(builder.plan().context()));
    if (shard.count > 1) pull = Sharded(std::move(pull), shard);
    NodeTraits traits = builder.Traits(source.label, builder.NamesOf(ids), {}, ids);
    traits.ordered = demand.ordered;
    return Built{AddSourceNode(builder.plan(), std::move(traits), std::move(pull), source.schema,
                               std::move(indices)),
                 Layout(ids)};
  };
  return {builder.Opaque(IdsOf(scope),
                         {source.rows ? static_cast<double>(*source.rows) : kUnknownRows}, build),
          scope};
}

Relation RelationOfNode(PlanBuilder& builder, ExecNode* node, const arrow::Schema& declared,
                        Estimate estimate) {
  const Scope scope = ScopeOf(builder, declared);
  Built built{node};
  for (const NamedColumn& column : scope) built.layout.Add(column.id);
  return {builder.Opaque(IdsOf(scope), estimate, [built](const Demand&) { return built; }), scope};
}

}  // namespace tandem::acero_lite
