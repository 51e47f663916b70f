// An immutable description of a query, built a stage at a time.
//
//   Declaration totals = Declaration::Scan("sales/")
//                            .Where(Col("amount") > 0)
//                            .Aggregate({{Sum(Col("amount")), "total"}}, {Col("city")})
//                            .OrderBy({Descending(Col("total"))})
//                            .Limit(10);
//
// Each stage means what it does in a pipeline's text; see docs/pipelines.md. Nothing is checked or
// read until the declaration is run, by one of the functions in query.h. Cheap to copy and to
// reuse.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tandem/acero_lite/expr/expr.h"
#include "tandem/acero_lite/formats/dataset.h"
#include "tandem/acero_lite/nodes/basic_nodes.h"
#include "tandem/acero_lite/write/write_options.h"

namespace tandem::acero_lite {

struct OrderKey {
  OrderKey(Expr key, bool is_descending = false, bool puts_nulls_first = false)
      : expr(std::move(key)), descending(is_descending), nulls_first(puts_nulls_first) {}

  Expr expr;
  bool descending;
  bool nulls_first;
};

inline OrderKey Descending(Expr key) { return {std::move(key), true}; }

enum class JoinType { kInner, kLeft, kRight, kFull, kCross, kSemi, kAnti };

// Adds a user's node to `plan`, with `input` as its only input.
using NodeFactory = std::function<StatusOr<ExecNode*>(ExecPlan& plan, ExecNode* input,
                                                      const std::vector<std::string>& args)>;

// Makes a node available by name, to Declaration::Call and to `|> CALL name(args)`. Any thread may
// call it. Fails if the name is taken.
Status RegisterNode(const std::string& name, NodeFactory factory);
StatusOr<NodeFactory> FindNode(const std::string& name);

// Larger queries are refused. A WITH name counts in full wherever it is used.
inline constexpr std::int64_t kMaxStages = 1000;

namespace stages {

struct Scan {
  ScanSource source;
};
struct Source {
  std::string label;
  SchemaPtr schema;
  std::function<StatusOr<PullBatch>(QueryContext&)> open;  // Called once per run.
  std::optional<std::int64_t> rows;
};
struct Where {
  Expr predicate;
};
// In a list, the call "*" stands for all columns, or those of the alias that is its argument.
struct Select {
  std::vector<NamedExpr> items;
};
struct Extend : Select {};
struct Set : Select {};
struct Rename : Select {};
struct Drop : Select {};
struct Alias {
  std::string name;
};
struct Aggregate {
  std::vector<NamedExpr> values;
  std::vector<NamedExpr> keys;
};
struct OrderBy {
  std::vector<OrderKey> keys;
};
struct Limit {
  std::int64_t count;
  std::int64_t offset;
};
struct Distinct {
  std::vector<Expr> keys;  // None for all columns.
  std::vector<OrderKey> order;
};
struct UnionAll {};
struct Join {
  JoinType type;
  std::optional<Expr> on;
  std::vector<Expr> shared_columns;
};
struct MapBatches {
  MapBatch map;
  SchemaPtr schema;
  int max_pending;
};
struct Call {
  std::string name;
  std::vector<std::string> args;
  NodeFactory factory;  // Null to look the name up.
};
struct Tee {
  WriteOptions options;
};

using Stage = std::variant<Scan, Source, Where, Select, Extend, Set, Rename, Drop, Alias, Aggregate,
                           OrderBy, Limit, Distinct, UnionAll, Join, MapBatches, Call, Tee>;

}  // namespace stages

class Declaration {
 public:
  static Declaration Scan(ScanSource source) { return {stages::Scan{std::move(source)}, {}}; }
  static Declaration Scan(std::string uri) { return Scan(ScanSource{.uri = std::move(uri)}); }
  static Declaration FromTable(std::shared_ptr<arrow::Table> table);

  // `open` is called once per run, on the I/O executor, as is the reader that it returns.
  static Declaration FromReader(
      SchemaPtr schema, std::function<StatusOr<std::shared_ptr<arrow::RecordBatchReader>>()> open,
      std::optional<std::int64_t> rows = std::nullopt);
  // This one can be run only once.
  static Declaration FromReader(std::shared_ptr<arrow::RecordBatchReader> reader);

  // `pull` is called on the CPU executor, and must not block. Even a query that has been stopped
  // waits for the future that it last returned.
  static Declaration FromPull(SchemaPtr schema, PullBatch pull);

  Declaration Where(Expr predicate) const { return Then(stages::Where{std::move(predicate)}); }
  Declaration Select(std::vector<NamedExpr> items) const {
    return Then(stages::Select{std::move(items)});
  }
  Declaration Extend(std::vector<NamedExpr> items) const {
    return Then(stages::Extend{{std::move(items)}});
  }
  Declaration Set(std::vector<NamedExpr> items) const {
    return Then(stages::Set{{std::move(items)}});
  }
  // Each item is a column and its new name.
  Declaration Rename(std::vector<NamedExpr> items) const {
    return Then(stages::Rename{{std::move(items)}});
  }
  Declaration Drop(std::vector<NamedExpr> columns) const {
    return Then(stages::Drop{{std::move(columns)}});
  }
  Declaration As(std::string alias) const { return Then(stages::Alias{std::move(alias)}); }

  Declaration Aggregate(std::vector<NamedExpr> values, std::vector<NamedExpr> keys = {}) const {
    return Then(stages::Aggregate{std::move(values), std::move(keys)});
  }
  Declaration OrderBy(std::vector<OrderKey> keys) const {
    return Then(stages::OrderBy{std::move(keys)});
  }
  Declaration Limit(std::int64_t count, std::int64_t offset = 0) const {
    return Then(stages::Limit{count, offset});
  }
  Declaration Distinct() const { return Then(stages::Distinct{}); }
  Declaration DistinctOn(std::vector<Expr> keys, std::vector<OrderKey> order = {}) const {
    return Then(stages::Distinct{std::move(keys), std::move(order)});
  }

  Declaration UnionAll(const Declaration& other) const {
    return {stages::UnionAll{}, {*this, other}};
  }
  Declaration Join(const Declaration& right, Expr on, JoinType type = JoinType::kInner) const {
    return {stages::Join{type, std::move(on)}, {*this, right}};
  }
  Declaration JoinUsing(const Declaration& right, const std::vector<std::string>& columns,
                        JoinType type = JoinType::kInner) const;
  Declaration CrossJoin(const Declaration& right) const {
    return {stages::Join{JoinType::kCross}, {*this, right}};
  }

  // Replaces each batch by `map`'s result, which has `schema` or, if that is null, the input's. It
  // is called concurrently on the CPU executor, and must not block. Row order is kept.
  Declaration MapBatches(std::function<StatusOr<RecordBatchPtr>(RecordBatchPtr)> map,
                         SchemaPtr schema = nullptr) const {
    return MapBatchesAsync(std::move(map), std::move(schema));
  }
  // The input is paused while `max_pending` of the futures are unfinished.
  Declaration MapBatchesAsync(MapBatch map, SchemaPtr schema = nullptr,
                              int max_pending = 16) const {
    return Then(stages::MapBatches{std::move(map), std::move(schema), max_pending});
  }

  // A user's own node: registered, or given here.
  Declaration Call(std::string name, std::vector<std::string> args = {}) const {
    return Then(stages::Call{std::move(name), std::move(args)});
  }
  Declaration Apply(NodeFactory factory) const {
    return Then(stages::Call{.factory = std::move(factory)});
  }

  // Writes every row that reaches it, and passes them on. It publishes if the whole query succeeds.
  Declaration Tee(WriteOptions options) const { return Then(stages::Tee{std::move(options)}); }

  Declaration(stages::Stage stage, std::vector<Declaration> inputs, SourcePosition position = {});

  const stages::Stage& stage() const { return node_->stage; }
  template <class... Stages>
  bool IsOneOf() const {
    return (std::holds_alternative<Stages>(stage()) || ...);
  }
  const std::vector<Declaration>& inputs() const { return node_->inputs; }
  const SourcePosition& position() const { return node_->position; }
  std::int64_t stage_count() const { return node_->stage_count; }

  // Whether it reads or writes s3://, and so wants more I/O threads.
  bool uses_object_store() const { return node_->uses_object_store; }

 private:
  struct Node {
    stages::Stage stage;
    std::vector<Declaration> inputs;
    SourcePosition position;
    std::int64_t stage_count = 1;
    bool uses_object_store = false;
  };

  Declaration Then(stages::Stage stage) const { return {std::move(stage), {*this}}; }

  std::shared_ptr<const Node> node_;
};

}  // namespace tandem::acero_lite
