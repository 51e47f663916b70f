#include <algorithm>
#include <array>

#include "absl/strings/str_join.h"

#include "tandem/acero_lite/expr/binder.h"
#include "tandem/acero_lite/expr/operators.h"
#include "tandem/acero_lite/nodes/breakers.h"
#include "tandem/acero_lite/planner/stage_binders.h"

namespace tandem::acero_lite {
namespace {

using Alone = JoinSpec::Alone;

constexpr int kLeft = 0;
constexpr int kRight = 1;
// Below this share of its source, a build side is worth testing each scanned probe row against.
constexpr double kSelective = 0.9;

struct Side {
  Step step;
  std::vector<Computed> keys;
  Alone alone = Alone::kNone;
};

// A condition says that one side's value is at most the other's.
struct Inequality {
  int lesser_side;
  Args values;  // By side.
};

struct JoinStep {
  JoinType type;
  std::array<Side, 2> sides;
  std::vector<Filter> conditions;
  std::vector<Inequality> inequalities;
  std::vector<std::string> key_texts;

  bool emits_pairs() const { return type != JoinType::kSemi && type != JoinType::kAnti; }
  // Whether a row of this side that matches nothing leaves no trace.
  bool DropsUnmatched(int side) const { return sides[side].alone != Alone::kUnmatched; }
  // Whether its columns are never filled in with nulls, so a filter on them can go before the join.
  bool IsNeverPadded(int side) const {
    return !emits_pairs() || sides[1 - side].alone == Alone::kNone;
  }

  // A test of both sides may still say something about one, which can then thin it out early.
  void AddImplied(const std::vector<Filter>& filters, int side, Demand& demand) const {
    for (const Filter& filter : filters) {
      if (BoundPtr test = ImpliedTest(filter.test, sides[side].step.columns))
        demand.filters.push_back(
            {std::move(test), absl::StrCat("its part of (", filter.text, ")")});
    }
  }

  StatusOr<Built> Build(PlanBuilder& builder, Demand demand) const {
    std::array<Demand, 2> below;
    std::vector<Filter> above;
    const ColumnSet wanted = demand.columns;
    const auto side_for = [&](const std::vector<ColumnId>& columns) {
      for (const int side : {kLeft, kRight}) {
        if (!columns.empty() && IsNeverPadded(side) &&
            std::ranges::includes(sides[side].step.columns, columns))
          return side;
      }
      return -1;
    };
    for (const Filter& filter : demand.filters) {
      const int side = filter.can_move() ? side_for(filter.test->columns()) : -1;
      if (side < 0) demand.Need(*filter.test);
      (side < 0 ? above : below[side].filters).push_back(filter);
    }
    for (const int side : {kLeft, kRight}) {
      if (IsNeverPadded(side)) AddImplied(above, side, below[side]);
      if (DropsUnmatched(side)) AddImplied(conditions, side, below[side]);
    }
    for (const RuntimeFilterPtr& filter : demand.runtime_filters) {
      if (const int side = side_for(filter->column()->columns()); side >= 0)
        below[side].runtime_filters.push_back(filter);
    }

    JoinSpec spec{.key_count = sides[kLeft].keys.size(),
                  .emits_pairs = emits_pairs(),
                  .outputs = {demand.columns.begin(), demand.columns.end()}};
    Args tests;
    for (const Filter& condition : conditions) demand.Need(*tests.emplace_back(condition.test));
    if (!tests.empty()) {
      TANDEM_ASSIGN_OR_RETURN(spec.condition, MakeAnd(std::move(tests)));
    }
    const int build =
        sides[kLeft].step.estimate.rows < sides[kRight].step.estimate.rows ? kLeft : kRight;
    const int probe = 1 - build;
    for (const auto& [lesser_side, values] : inequalities) {
      std::optional<JoinSpec::Bound>& bound = lesser_side == build ? spec.start : spec.end;
      if (spec.key_count == 0 && !bound) bound = {values[build], values[probe]};
    }
    if (spec.key_count > 0 && DropsUnmatched(probe)) {
      const BoundPtr key = builder.Ref(sides[probe].keys[0].id);
      below[probe].runtime_filters.push_back(spec.probe_filter =
                                                 std::make_shared<RuntimeFilter>(key));
      spec.build_is_selective =
          sides[build].step.estimate.kept < kSelective || !below[build].filters.empty();
    }

    std::array<Built, 2> built{};
    for (const int side : {kLeft, kRight}) {
      std::vector<ColumnId> ids;
      for (const Computed& key : sides[side].keys) ids.push_back(key.id);
      std::ranges::copy_if(demand.columns, std::back_inserter(ids), [&](ColumnId id) {
        return sides[side].step.columns.contains(id) &&
               std::ranges::count(sides[side].keys, id, &Computed::id) == 0;
      });
      below[side].columns = {ids.begin(), ids.end()};
      TANDEM_ASSIGN_OR_RETURN(
          built[side],
          builder.Extended(sides[side].step, sides[side].keys).build(std::move(below[side])));
      built[side] = builder.AddSelect(std::move(built[side]), ids);
      (side == build ? spec.build : spec.probe) =
          JoinSpec::Side{built[side].layout, sides[side].alone};
    }
    constexpr std::array kTypeNames = {"inner", "left", "right", "full", "cross", "semi", "anti"};
    const std::string detail = absl::StrCat(
        kTypeNames[static_cast<int>(type)], key_texts.empty() ? "" : " on ",
        absl::StrJoin(key_texts, ", "), conditions.empty() ? "" : "; where: ", TextOf(conditions),
        "; builds its ", build == kLeft ? "left" : "right", " side");
    NodeTraits traits =
        builder.Traits("join", detail,
                       {{built[probe].node}, {built[build].node, /*streams=*/false}}, spec.outputs);
    const Layout layout(spec.outputs);
    return builder.AddFilter(
        {AddJoinNode(builder.plan(), std::move(traits), std::move(spec)), layout}, above, wanted);
  }

  // Takes the smaller side to be unique in its keys, as a dimension table is.
  Estimate Size() const {
    const Estimate left = sides[kLeft].step.estimate;
    const Estimate right = sides[kRight].step.estimate;
    if (sides[kLeft].keys.empty() && emits_pairs())
      return {left.rows * right.rows, left.kept * right.kept};
    if (!DropsUnmatched(kLeft) || !DropsUnmatched(kRight))
      return {std::max(left.rows, emits_pairs() ? right.rows : 0), left.kept};
    const bool left_is_fact = !emits_pairs() || left.rows / left.kept >= right.rows / right.kept;
    return {left_is_fact ? left.rows * right.kept : right.rows * left.kept, left.kept * right.kept};
  }
};

class JoinBinder {
 public:
  JoinBinder(PlanBuilder& builder, Relation left, Relation right, JoinType type)
      : builder_(builder),
        scopes_{std::move(left.scope), std::move(right.scope)},
        join_{type, {{{std::move(left.step)}, {std::move(right.step)}}}} {
    const bool keeps_left =
        type == JoinType::kLeft || type == JoinType::kFull || type == JoinType::kAnti;
    join_.sides[kLeft].alone = type == JoinType::kSemi ? Alone::kMatched
                               : keeps_left            ? Alone::kUnmatched
                                                       : Alone::kNone;
    join_.sides[kRight].alone =
        type == JoinType::kRight || type == JoinType::kFull ? Alone::kUnmatched : Alone::kNone;
  }

  Status AddCondition(const Expr& term) {
    Scope both = scopes_[kLeft];
    both.insert(both.end(), scopes_[kRight].begin(), scopes_[kRight].end());
    TANDEM_ASSIGN_OR_RETURN(BoundPtr test, BindPredicate(term, both));
    if (term->function == "=") {
      TANDEM_ASSIGN_OR_RETURN(BoundPtr a, Bind(term->args[0], both));
      TANDEM_ASSIGN_OR_RETURN(BoundPtr b, Bind(term->args[1], both));
      if (IsOf(kRight, *a)) std::swap(a, b);
      if (IsOf(kLeft, *a) && IsOf(kRight, *b)) return AddKey(term, {a, b});
    }
    const std::vector<Expr>& args = term->args;
    const std::string& function = term->function;
    if (function == "<" || function == "<=") NoteAtMost(args[0], args[1], both);
    if (function == ">" || function == ">=" || function == "between")
      NoteAtMost(args[1], args[0], both);
    if (function == "between") NoteAtMost(args[0], args[2], both);
    const Filter filter{std::move(test), term.ToString()};
    for (const int side : {kLeft, kRight}) {
      if (!IsOf(side, *filter.test) || !filter.can_move() || !join_.DropsUnmatched(side)) continue;
      join_.sides[side].step = builder_.Filtered(std::move(join_.sides[side].step), {filter});
      return absl::OkStatus();
    }
    join_.conditions.push_back(filter);
    return absl::OkStatus();
  }

  // The column appears once, in the left side's place.
  Status AddSharedColumn(const Expr& name) {
    std::array<NamedColumn, 2> columns{};
    std::array<int, 2> indices{};
    for (const int side : {kLeft, kRight}) {
      const StatusOr<int> index = FindColumn(scopes_[side], "", name->path[0]);
      if (!index.ok())
        return Locate(Annotate(index.status(), side == kLeft ? "on the left" : "on the right"),
                      name);
      columns[side] = scopes_[side][indices[side] = *index];
    }
    TANDEM_RETURN_IF_ERROR(AddKey(name, {columns[kLeft].Ref(), columns[kRight].Ref()}));
    scopes_[kRight][indices[kRight]].visibility = NamedColumn::Visibility::kQualified;
    if (join_.type != JoinType::kRight && join_.type != JoinType::kFull) return absl::OkStatus();
    TANDEM_ASSIGN_OR_RETURN(BoundPtr either,
                            join_.type == JoinType::kRight
                                ? columns[kRight].Ref()
                                : MakeCoalesce({columns[kLeft].Ref(), columns[kRight].Ref()}));
    const Computed& merged =
        merged_.emplace_back(builder_.Compute(columns[kLeft].name(), std::move(either)));
    scopes_[kLeft][indices[kLeft]] = {merged.id,
                                      arrow::field(columns[kLeft].name(), merged.expr->type())};
    columns[kLeft].visibility = NamedColumn::Visibility::kQualified;
    scopes_[kLeft].push_back(columns[kLeft]);
    return absl::OkStatus();
  }

  Relation Finish() && {
    Scope scope;
    ColumnSet columns;
    for (const int side : {kLeft, kRight}) {
      if (side == kRight && !join_.emits_pairs()) break;
      for (NamedColumn column : scopes_[side]) {
        if (!join_.IsNeverPadded(side)) column.field = column.field->WithNullable(true);
        scope.push_back(std::move(column));
      }
      columns.insert(join_.sides[side].step.columns.begin(), join_.sides[side].step.columns.end());
    }
    const Estimate estimate = join_.Size();
    const auto join = std::make_shared<JoinStep>(std::move(join_));
    Step step{[&builder = builder_, join](Demand demand) {
                return join->Build(builder, std::move(demand));
              },
              std::move(columns), estimate};
    return {builder_.Extended(std::move(step), std::move(merged_)), std::move(scope)};
  }

 private:
  bool IsOf(int side, const BoundExpr& expr) const {
    return !expr.columns().empty() &&
           std::ranges::includes(join_.sides[side].step.columns, expr.columns());
  }

  void NoteAtMost(const Expr& lesser, const Expr& greater, const Scope& both) {
    Args pair = {Bind(lesser, both).value_or(nullptr), Bind(greater, both).value_or(nullptr)};
    if (pair[0] == nullptr || pair[1] == nullptr || !Unify(pair).ok()) return;
    const int lesser_side = IsOf(kRight, *pair[0]) ? kRight : kLeft;
    if (lesser_side == kRight) std::swap(pair[0], pair[1]);
    if (IsOf(kLeft, *pair[kLeft]) && IsOf(kRight, *pair[kRight]) &&
        WordBytes(*pair[0]->type()) != 0 && !pair[0]->traits().varies &&
        !pair[1]->traits().varies) {
      join_.inequalities.push_back({lesser_side, std::move(pair)});
    }
  }

  Status AddKey(const Expr& written, Args pair) {
    TANDEM_RETURN_IF_ERROR(Locate(Unify(pair), written));
    TANDEM_RETURN_IF_ERROR(CheckIsKey(written, *pair[0]->type()));
    for (const int side : {kLeft, kRight}) {
      if (IsFloating(*pair[side]->type())) {  // NaN equals nothing, just as null does not.
        TANDEM_ASSIGN_OR_RETURN(BoundPtr is_number,
                                MakeComparison(Comparison::kEqual, pair[side], pair[side]));
        TANDEM_ASSIGN_OR_RETURN(pair[side], MakeCase({std::move(is_number), pair[side]}));
      }
      join_.sides[side].keys.push_back(builder_.Compute("key", pair[side]));
    }
    join_.key_texts.push_back(written.ToString());
    return absl::OkStatus();
  }

  PlanBuilder& builder_;
  std::array<Scope, 2> scopes_;
  JoinStep join_;
  std::vector<Computed> merged_;
};

}  // namespace

StatusOr<Relation> BindJoin(PlanBuilder& builder, Relation left, Relation right,
                            const stages::Join& stage) {
  JoinBinder binder(builder, std::move(left), std::move(right), stage.type);
  for (const Expr& name : stage.shared_columns)
    TANDEM_RETURN_IF_ERROR(binder.AddSharedColumn(name));
  if (stage.on) {
    for (const Expr& term : Conjuncts(*stage.on)) TANDEM_RETURN_IF_ERROR(binder.AddCondition(term));
  }
  return std::move(binder).Finish();
}

}  // namespace tandem::acero_lite
