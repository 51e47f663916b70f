// An expression with its names and types resolved, ready to evaluate.
//
// It refers to columns by an id that is unique in the query, so it can move through the plan
// unchanged. A Layout says where those columns sit in a particular node's batches.
//
// Threading: immutable, so any number of threads may evaluate one.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"

#include "tandem/acero_lite/data/batch.h"
#include "tandem/acero_lite/expr/facts.h"

namespace tandem::acero_lite {

using ColumnId = int;

// The ids of a batch's columns, in order.
class Layout {
 public:
  Layout() = default;
  explicit Layout(std::span<const ColumnId> ids) {
    for (const ColumnId id : ids) Add(id);
  }

  void Add(ColumnId id) {
    indices_.emplace(id, size());
    ids_.push_back(id);
  }

  const std::vector<ColumnId>& ids() const { return ids_; }
  int size() const { return static_cast<int>(ids_.size()); }
  bool contains(ColumnId id) const { return indices_.contains(id); }
  int IndexOf(ColumnId id) const { return indices_.at(id); }

 private:
  std::vector<ColumnId> ids_;
  absl::flat_hash_map<ColumnId, int> indices_;
};

// The input to an evaluation. Columns that the expression does not use may be left unset.
struct Rows {
  const Batch& batch;
  const Layout& layout;
  Pool* pool;

  const Column& operator[](ColumnId id) const { return batch.columns[layout.IndexOf(id)]; }
  std::int64_t size() const { return batch.rows; }
};

class BoundExpr;
class Constant;
using BoundPtr = std::shared_ptr<const BoundExpr>;
using FactsOf = absl::FunctionRef<ColumnFacts(ColumnId)>;

class BoundExpr {
 public:
  struct Traits {
    // It can raise an error, so it must see only the rows that it was written to see.
    bool may_fail = false;
    // It is not a function of its arguments, so it must be evaluated once for each row.
    bool varies = false;
  };

  BoundExpr(const BoundExpr&) = delete;
  BoundExpr& operator=(const BoundExpr&) = delete;
  virtual ~BoundExpr() = default;

  const TypePtr& type() const { return type_; }
  const std::vector<BoundPtr>& args() const { return args_; }
  const std::vector<ColumnId>& columns() const { return columns_; }  // Ascending.
  const Traits& traits() const { return traits_; }                   // Its arguments' included.
  std::int64_t tree_size() const { return tree_size_; }

  virtual const Constant* constant() const { return nullptr; }
  virtual std::optional<ColumnId> column() const { return std::nullopt; }

  // An expression of one coded column is computed on the dictionary, once for all its batches.
  StatusOr<Column> Evaluate(const Rows& rows) const;
  StatusOr<ArrayPtr> EvaluatePlain(const Rows& rows) const;

  // For a predicate: what it can give on rows with these facts. May claim too much, never too
  // little.
  virtual Outcomes Possible(FactsOf /*facts*/) const { return {}; }

 protected:
  BoundExpr(TypePtr type, std::vector<BoundPtr> args, Traits traits,
            std::optional<ColumnId> column = {});

  virtual StatusOr<Column> Compute(const Rows& rows) const = 0;

 private:
  struct DictionaryResults;
  DictionaryResults EvaluateOnDictionary(const Dictionary& dictionary, bool with_null,
                                         Pool* pool) const;

  TypePtr type_;
  std::vector<BoundPtr> args_;
  std::vector<ColumnId> columns_;
  Traits traits_;
  std::int64_t tree_size_ = 1;
  std::uint64_t memo_key_ = Dictionary::NewMemoKey();
  std::uint64_t memo_key_with_null_ = Dictionary::NewMemoKey();
};

class Constant final : public BoundExpr {
 public:
  // `value` has one row. For `flexible`, see Expr::Node.
  explicit Constant(ArrayPtr value, bool flexible = false);

  const Constant* constant() const override { return this; }
  Outcomes Possible(FactsOf facts) const override;

  const ArrayPtr& value() const { return value_; }
  ScalarPtr scalar() const;
  bool is_null() const { return repeated_ == nullptr; }
  bool flexible() const { return flexible_; }

 private:
  StatusOr<Column> Compute(const Rows& rows) const override;

  ArrayPtr value_;
  DictionaryPtr repeated_;
  bool flexible_;
};

BoundPtr MakeColumnRef(ColumnId id, TypePtr type);
StatusOr<BoundPtr> MakeConstant(const ScalarPtr& value, bool flexible = false);
BoundPtr MakeInteger(std::int64_t value);
StatusOr<BoundPtr> MakeNull(const TypePtr& type);

// The value of an expression without columns.
StatusOr<ArrayPtr> EvaluateConstant(const BoundExpr& expr);

// A Constant in place of an expression of constants. One that fails is kept, since no row may ever
// reach it.
BoundPtr Fold(BoundPtr expr);

// The rows for which a boolean column is true.
PodVector<std::int32_t> TrueRows(const Column& column, Pool* pool);

}  // namespace tandem::acero_lite
