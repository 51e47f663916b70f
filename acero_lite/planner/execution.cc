#include "tandem/acero_lite/planner/execution.h"

#include "absl/functional/overload.h"
#include "absl/strings/match.h"

#include "tandem/acero_lite/planner/stage_binders.h"

namespace tandem::acero_lite {
namespace {

constexpr std::array kStageNames = {
    "FROM",      "FROM",     "WHERE", "SELECT",   "EXTEND",    "SET",  "RENAME",     "DROP", "AS",
    "AGGREGATE", "ORDER BY", "LIMIT", "DISTINCT", "UNION ALL", "JOIN", "MapBatches", "CALL", "Tee"};
static_assert(kStageNames.size() == std::variant_size_v<stages::Stage>);

}  // namespace

StatusOr<std::shared_ptr<Execution>> Execution::Make(Runtime& runtime, Declaration declaration,
                                                     QueryOptions options) {
  if (declaration.stage_count() > kMaxStages)
    return UsageError("the pipeline has more than the limit of ", kMaxStages, " stages");
  TANDEM_ASSIGN_OR_RETURN(auto context, QueryContext::Make(runtime, std::move(options)));
  return std::make_shared<Execution>(std::move(context), std::move(declaration));
}

Future<> Execution::Bind(std::optional<WriteOptions> destination) {
  TANDEM_CO_RETURN_IF_ERROR(co_await context_->cpu().Transfer(MakeReadyFuture()));
  TANDEM_CO_RETURN_IF_ERROR(context_->stop_token().status());
  TANDEM_CO_RETURN_IF_ERROR(co_await OpenDestinations(declaration_));
  if (destination) {
    TANDEM_CO_ASSIGN_OR_RETURN(auto job, co_await WriteJob::Open(*context_, *destination));
    writes_.push_back(std::move(job));
  }
  TANDEM_CO_RETURN_IF_ERROR(co_await OpenSources(declaration_, {}));
  TANDEM_CO_ASSIGN_OR_RETURN(const Relation relation, BindTree(declaration_));
  schema_ = SchemaOf(relation.scope);
  if (destination) TANDEM_CO_RETURN_IF_ERROR(writes_.back()->Prepare(schema_, context_->pool()));
  TANDEM_CO_ASSIGN_OR_RETURN(output_, builder_.BuildAll(relation));
  co_return shared_->Build();
}

Future<> Execution::OpenDestinations(const Declaration& declaration) {
  for (const Declaration& input : declaration.inputs())
    TANDEM_CO_RETURN_IF_ERROR(co_await OpenDestinations(input));
  if (const auto* tee = std::get_if<stages::Tee>(&declaration.stage())) {
    TANDEM_CO_ASSIGN_OR_RETURN(auto job, co_await WriteJob::Open(*context_, tee->options));
    writes_.push_back(std::move(job));
  }
  co_return absl::OkStatus();
}

// `filters` are those that follow with nothing between to change what their names mean.
Future<> Execution::OpenSources(const Declaration& declaration, std::vector<Expr> filters) {
  const stages::Stage& stage = declaration.stage();
  if (const auto* scan = std::get_if<stages::Scan>(&stage)) {
    const auto is_input = [](const auto& dataset) { return dataset->location.path == "-"; };
    if (scan->source.uri == "-" && std::ranges::any_of(datasets_, is_input))
      co_return UsageError("standard input can be read only once");
    TANDEM_CO_ASSIGN_OR_RETURN(auto dataset,
                               co_await OpenDataset(*context_, scan->source, std::move(filters)));
    datasets_.push_back(std::move(dataset));
    co_return absl::OkStatus();
  }
  if (const auto* where = std::get_if<stages::Where>(&stage)) {
    std::ranges::copy(Conjuncts(where->predicate), std::back_inserter(filters));
  } else if (!std::holds_alternative<stages::Alias>(stage)) {
    filters.clear();
  }
  for (const Declaration& input : declaration.inputs())
    TANDEM_CO_RETURN_IF_ERROR(co_await OpenSources(input, filters));
  co_return absl::OkStatus();
}

StatusOr<Relation> Execution::BindTree(const Declaration& declaration) {
  const double earlier_rows = source_rows_;
  std::vector<Relation> inputs;
  for (const Declaration& input : declaration.inputs()) {
    TANDEM_ASSIGN_OR_RETURN(inputs.emplace_back(), BindTree(input));
  }
  StatusOr<Relation> relation = BindOwnStage(declaration.stage(), std::move(inputs));
  if (relation.ok()) {
    if (declaration.inputs().empty()) source_rows_ += relation->step.estimate.rows;
    return shared_->Offer(declaration, *std::move(relation), source_rows_ - earlier_rows);
  }
  const Status named = Annotate(relation.status(), kStageNames[declaration.stage().index()]);
  const bool is_located = absl::EndsWith(named.message(), "^");
  return is_located || (!absl::IsInvalidArgument(named) && !absl::IsNotFound(named))
             ? named
             : declaration.position().Error(named.message());
}

StatusOr<Relation> Execution::BindOwnStage(const stages::Stage& stage,
                                           std::vector<Relation> inputs) {
  using Bound = StatusOr<Relation>;
  const auto on_top = [&](const std::function<StatusOr<ExecNode*>(ExecNode*)>& add,
                          const SchemaPtr& declared) -> Bound {
    TANDEM_ASSIGN_OR_RETURN(ExecNode * input, builder_.BuildAll(inputs[0]));
    TANDEM_ASSIGN_OR_RETURN(ExecNode * node, add(input));
    if (node == nullptr || node->schema() == nullptr) return UsageError("the node has no output");
    return RelationOfNode(builder_, node, declared != nullptr ? *declared : *node->schema(),
                          inputs[0].step.estimate);
  };
  return std::visit(
      absl::Overload{
          [&](const stages::Scan& scan) -> Bound {
            Relation relation =
                BindScan(builder_, std::move(datasets_.front()), scan.source.uri, TakeShard());
            datasets_.pop_front();
            return relation;
          },
          [&](const stages::Source& source) -> Bound {
            return BindSource(builder_, source, TakeShard());
          },
          [&](const stages::UnionAll&) {
            return BindUnion(builder_, std::move(inputs[0]), std::move(inputs[1]));
          },
          [&](const stages::Join& join) {
            return BindJoin(builder_, std::move(inputs[0]), std::move(inputs[1]), join);
          },
          [&](const stages::MapBatches& map) {
            const auto add = [&](ExecNode* input) {
              const SchemaPtr declared = map.schema != nullptr ? map.schema : input->schema();
              return AddMapNode(
                  *plan_,
                  {.label = "map_batches", .inputs = {{input}}, .schema = WorkingSchema(*declared)},
                  map.map, declared, map.max_pending);
            };
            return on_top(add, map.schema);
          },
          [&](const stages::Call& call) -> Bound {
            TANDEM_ASSIGN_OR_RETURN(const NodeFactory factory,
                                    call.factory != nullptr ? call.factory : FindNode(call.name));
            return on_top([&](ExecNode* input) { return factory(*plan_, input, call.args); },
                          nullptr);
          },
          [&](const stages::Tee&) -> Bound {
            const SchemaPtr declared = SchemaOf(inputs[0].scope);
            const std::shared_ptr<WriteJob> job = writes_[tees_bound_++];
            TANDEM_RETURN_IF_ERROR(job->Prepare(declared, context_->pool()));
            return on_top(
                [&](ExecNode* input) { return AddWriteNode(*plan_, input, job, /*tee=*/true); },
                declared);
          },
          [&](const auto& other) { return BindStage(builder_, std::move(inputs[0]), other); }},
      stage);
}

Future<> Execution::Finish(Status outcome) {
  // In a task of its own, so that no frame of a node is beneath the plan's destructor.
  std::ignore = co_await context_->cpu().Submit([] {}, {.name = "end plan"});
  shared_.reset();
  plan_.reset();
  datasets_.clear();
  for (const std::shared_ptr<WriteJob>& write : writes_)
    outcome.Update(co_await write->Finish(*context_, outcome));
  std::ignore = co_await context_->Close();
  co_return outcome;
}

}  // namespace tandem::acero_lite
