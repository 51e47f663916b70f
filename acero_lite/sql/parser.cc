#include "tandem/acero_lite/sql/parser.h"

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "arrow/scalar.h"

#include "tandem/acero_lite/expr/scope.h"

namespace tandem::acero_lite {
namespace {

using Kind = Token::Kind;
using Parsed = StatusOr<Declaration>;
using Stage = StatusOr<stages::Stage>;

constexpr std::array<std::pair<std::string_view, JoinType>, 13> kJoins = {
    {{"join", JoinType::kInner},
     {"inner join", JoinType::kInner},
     {"left join", JoinType::kLeft},
     {"left outer join", JoinType::kLeft},
     {"right join", JoinType::kRight},
     {"right outer join", JoinType::kRight},
     {"full join", JoinType::kFull},
     {"full outer join", JoinType::kFull},
     {"cross join", JoinType::kCross},
     {"semi join", JoinType::kSemi},
     {"left semi join", JoinType::kSemi},
     {"anti join", JoinType::kAnti},
     {"left anti join", JoinType::kAnti}}};

// After a source, these are a missing |> rather than its alias.
constexpr std::array<std::string_view, 12> kStageWords = {"where",  "join",  "limit", "aggregate",
                                                          "extend", "union", "left",  "right",
                                                          "inner",  "full",  "cross", "offset"};

class PipelineParser {
 public:
  PipelineParser(Tokens& tokens, const PipelineInputs& inputs)
      : tokens_(tokens), parameters_(inputs.parameters), tables_(inputs.tables) {}

  Parsed Pipeline() {
    TANDEM_ASSIGN_OR_RETURN(const auto level, tokens_.Nest());
    const std::map<std::string, Declaration> outer =
        tokens_.Sees("with") ? tables_ : std::map<std::string, Declaration>();
    const bool defines = tokens_.TryTake("with");
    if (defines) TANDEM_RETURN_IF_ERROR(tokens_.ForEachInList([this] { return Definition(); }));
    if (tokens_.Sees("select")) {
      return tokens_.position().Error(
          "a pipeline starts with FROM, and each stage follows a |>, as in: FROM 'sales.parquet' "
          "|> WHERE amount > 0 |> SELECT city, amount");
    }
    TANDEM_RETURN_IF_ERROR(tokens_.Expect("FROM"));
    TANDEM_ASSIGN_OR_RETURN(Declaration pipeline, Source());
    while (tokens_.TryTake("|>")) {
      TANDEM_ASSIGN_OR_RETURN(pipeline, NextStage(pipeline));
      if (pipeline.stage_count() > kMaxStages)
        return tokens_.position().Error(
            absl::StrCat("the pipeline has more than the limit of ", kMaxStages, " stages"));
    }
    if (defines) tables_ = outer;
    return pipeline;
  }

 private:
  Status Definition() {
    TANDEM_ASSIGN_OR_RETURN(const std::string name, tokens_.TakeName("a name"));
    TANDEM_RETURN_IF_ERROR(tokens_.Expect("AS"));
    TANDEM_ASSIGN_OR_RETURN(Declaration defined, Parenthesized());
    if (defined.stage_count() > kMaxStages)
      return tokens_.position().Error(
          absl::StrCat("the pipeline has more than the limit of ", kMaxStages, " stages"));
    tables_.insert_or_assign(name, std::move(defined));
    return absl::OkStatus();
  }

  Parsed Parenthesized() {
    TANDEM_RETURN_IF_ERROR(tokens_.Expect("("));
    TANDEM_ASSIGN_OR_RETURN(Declaration inner, Pipeline());
    if (!tokens_.TryTake(")")) return tokens_.Unexpected("'|>' or ')'");
    return inner;
  }

  Parsed Source() {
    const SourcePosition here = tokens_.position();
    std::string alias;
    Parsed source = absl::UnknownError("");
    if (tokens_.Sees("(")) {
      source = Parenthesized();
    } else if (tokens_.SeesName() && tokens_.Sees("(", 1)) {
      source = SourceCall();
    } else if (tokens_.SeesName()) {
      alias = tokens_.Take().text;
      source = NamedTable(alias, here);
    } else {
      TANDEM_ASSIGN_OR_RETURN(std::string uri, Value("a quoted path"));
      source = Declaration::Scan(std::move(uri));
    }
    TANDEM_RETURN_IF_ERROR(source);
    if (tokens_.TryTake("as") ||
        (tokens_.SeesName() &&
         std::ranges::count(kStageWords, absl::AsciiStrToLower(tokens_.Peek().text)) == 0)) {
      TANDEM_ASSIGN_OR_RETURN(alias, tokens_.TakeName("an alias"));
    }
    return alias.empty() ? source : source->As(alias);
  }

  Parsed NamedTable(const std::string& name, const SourcePosition& here) const {
    std::vector<std::string> names;
    for (const auto& table : tables_) names.push_back(table.first);
    const StatusOr<int> index = FindName("table", name, names);
    if (!index.ok())
      return here.Error(absl::StrCat(index.status().message(), "; a path goes in single quotes"));
    return tables_.at(names[*index]);
  }

  Parsed SourceCall() {
    ScanSource source{.format = FormatNamed(
                          absl::StripPrefix(absl::AsciiStrToLower(tokens_.Peek().text), "read_"))};
    if (!source.format) return tokens_.Unexpected("parquet, arrow, csv or json");
    tokens_.Take();
    tokens_.Take();
    TANDEM_ASSIGN_OR_RETURN(source.uri, Value("a quoted path"));
    while (tokens_.TryTake(",")) {
      if (tokens_.Peek().kind != Kind::kWord) return tokens_.Unexpected("an option's name");
      std::vector<std::string>& values = source.options[absl::AsciiStrToLower(tokens_.Take().text)];
      if (!tokens_.TryTake("=")) TANDEM_RETURN_IF_ERROR(tokens_.Expect("=>"));
      TANDEM_RETURN_IF_ERROR(OptionValues(values));
    }
    TANDEM_RETURN_IF_ERROR(tokens_.Expect(")"));
    return Declaration::Scan(std::move(source));
  }

  // One value, a list in brackets, or names and values in braces.
  Status OptionValues(std::vector<std::string>& values) {
    const auto add = [&]() -> Status {
      const bool is_name =
          tokens_.Peek().kind == Kind::kWord || tokens_.Peek().kind == Kind::kQuotedName;
      TANDEM_ASSIGN_OR_RETURN(values.emplace_back(),
                              is_name ? tokens_.Take().text : Value("a value"));
      return absl::OkStatus();
    };
    if (tokens_.TryTake("[ ]")) return absl::OkStatus();
    if (tokens_.TryTake("[")) {
      TANDEM_RETURN_IF_ERROR(tokens_.ForEachInList(add));
      return tokens_.Expect("]");
    }
    if (!tokens_.TryTake("{")) return add();
    TANDEM_RETURN_IF_ERROR(tokens_.ForEachInList([&]() -> Status {
      TANDEM_RETURN_IF_ERROR(add());
      TANDEM_RETURN_IF_ERROR(tokens_.Expect(":"));
      return add();
    }));
    return tokens_.Expect("}");
  }

  // A string, a number or a parameter, as text.
  StatusOr<std::string> Value(std::string_view what) {
    const Kind kind = tokens_.Peek().kind;
    if (kind == Kind::kString || kind == Kind::kNumber) return tokens_.Take().text;
    if (kind != Kind::kParameter) return tokens_.Unexpected(what);
    const auto given = parameters_.find(tokens_.Peek().text);
    if (given == parameters_.end() || given->second->value == nullptr)
      return tokens_.position().Error(
          absl::StrCat("no value was given for $", tokens_.Peek().text));
    tokens_.Take();
    return given->second->value->ToString();
  }

  Parsed NextStage(const Declaration& input) {
    const SourcePosition here = tokens_.position();
    for (const auto& [words, type] : kJoins) {
      if (tokens_.TryTake(words)) return Join(input, type, here);
    }
    if (tokens_.TryTake("union")) {
      TANDEM_RETURN_IF_ERROR(tokens_.Expect("ALL"));
      Declaration united = input;
      TANDEM_RETURN_IF_ERROR(tokens_.ForEachInList([&]() -> Status {
        TANDEM_ASSIGN_OR_RETURN(const Declaration other, Source());
        united = Declaration(stages::UnionAll{}, {united, other}, here);
        return united.stage_count() > kMaxStages
                   ? here.Error("the pipeline has more than the limit of stages")
                   : absl::OkStatus();
      }));
      return united;
    }
    const bool distinct = tokens_.Sees("select distinct");
    TANDEM_ASSIGN_OR_RETURN(stages::Stage stage, OneInputStage());
    const Declaration next(std::move(stage), {input}, here);
    return distinct ? Declaration(stages::Distinct{}, {next}, here) : next;
  }

  Stage OneInputStage() {
    if (tokens_.TryTake("where")) {
      TANDEM_ASSIGN_OR_RETURN(Expr predicate, Expression());
      return stages::Where{std::move(predicate)};
    }
    if (tokens_.TryTake("select distinct") || tokens_.TryTake("select"))
      return WithItems<stages::Select>();
    if (tokens_.TryTake("extend")) return WithItems<stages::Extend>();
    if (tokens_.TryTake("drop")) return WithItems<stages::Drop>();
    if (tokens_.TryTake("rename")) return Rename();
    if (tokens_.TryTake("set")) return Set();
    if (tokens_.TryTake("aggregate")) return Aggregate();
    if (tokens_.TryTake("limit")) return Limit();
    if (tokens_.TryTake("distinct")) return Distinct();
    if (tokens_.TryTake("call")) return NodeCall();
    if (tokens_.TryTake("as")) {
      TANDEM_ASSIGN_OR_RETURN(std::string alias, tokens_.TakeName("an alias"));
      return stages::Alias{std::move(alias)};
    }
    if (tokens_.TryTake("order by")) {
      stages::OrderBy order;
      TANDEM_RETURN_IF_ERROR(OrderKeys(order.keys));
      return order;
    }
    if (tokens_.Sees("group by"))
      return tokens_.position().Error(
          "GROUP BY is part of AGGREGATE, as in: |> AGGREGATE count(*) GROUP BY city");
    return tokens_.Unexpected(
        "a stage: WHERE, SELECT, EXTEND, SET, DROP, RENAME, AS, AGGREGATE, ORDER BY, LIMIT, "
        "DISTINCT, UNION ALL or JOIN");
  }

  StatusOr<Expr> Expression() { return ParseExpr(tokens_, parameters_); }

  Status Items(std::vector<NamedExpr>& items) {
    return tokens_.ForEachInList([&]() -> Status {
      const SourcePosition here = tokens_.position();
      if (const bool qualified = tokens_.Sees(". *", 1); qualified || tokens_.Sees("*")) {
        items.emplace_back(
            Call("*", qualified ? std::vector{Col(tokens_.Take().text)} : std::vector<Expr>())
                .At(here));
        return tokens_.Expect(qualified ? ". *" : "*");
      }
      TANDEM_ASSIGN_OR_RETURN(Expr expr, Expression());
      NamedExpr& item = items.emplace_back(std::move(expr));
      // A bare word after a column is more often a missing comma than a new name.
      if (tokens_.TryTake("as") || (item.expr->kind == Expr::Kind::kCall && tokens_.SeesName())) {
        const bool is_word = tokens_.Peek().kind == Kind::kWord;
        TANDEM_ASSIGN_OR_RETURN(item.name,
                                is_word ? tokens_.Take().text : tokens_.TakeName("a name"));
      }
      return absl::OkStatus();
    });
  }

  template <class ListStage>
  Stage WithItems() {
    ListStage stage;
    TANDEM_RETURN_IF_ERROR(Items(stage.items));
    return stage;
  }

  Stage Rename() {
    stages::Rename rename;
    TANDEM_RETURN_IF_ERROR(Items(rename.items));
    for (const NamedExpr& item : rename.items) {
      if (item.name.empty())
        return item.expr->position.Error("expected a new name, as in: RENAME old AS new");
    }
    return rename;
  }

  Stage Set() {
    stages::Set set;
    TANDEM_RETURN_IF_ERROR(tokens_.ForEachInList([&]() -> Status {
      TANDEM_ASSIGN_OR_RETURN(std::string name, tokens_.TakeName("a column's name"));
      TANDEM_RETURN_IF_ERROR(tokens_.Expect("="));
      TANDEM_ASSIGN_OR_RETURN(Expr value, Expression());
      set.items.emplace_back(std::move(value), std::move(name));
      return absl::OkStatus();
    }));
    return set;
  }

  Stage Aggregate() {
    stages::Aggregate aggregate;
    if (!tokens_.Sees("group by")) TANDEM_RETURN_IF_ERROR(Items(aggregate.values));
    if (tokens_.TryTake("group by")) TANDEM_RETURN_IF_ERROR(Items(aggregate.keys));
    return aggregate;
  }

  StatusOr<std::int64_t> Count() {
    const SourcePosition here = tokens_.position();
    TANDEM_ASSIGN_OR_RETURN(const std::string text, Value("a number of rows"));
    std::int64_t count = 0;
    if (!absl::SimpleAtoi(text, &count) || count < 0)
      return here.Error("expected a number of rows");
    return count;
  }

  Stage Limit() {
    TANDEM_ASSIGN_OR_RETURN(const std::int64_t count, Count());
    TANDEM_ASSIGN_OR_RETURN(const std::int64_t offset, tokens_.TryTake("offset") ? Count() : 0);
    return stages::Limit{count, offset};
  }

  Status OrderKeys(std::vector<OrderKey>& keys) {
    return tokens_.ForEachInList([&]() -> Status {
      TANDEM_ASSIGN_OR_RETURN(Expr expr, Expression());
      const bool descending = !tokens_.TryTake("asc") && tokens_.TryTake("desc");
      keys.emplace_back(std::move(expr), descending,
                        !tokens_.TryTake("nulls last") && tokens_.TryTake("nulls first"));
      return absl::OkStatus();
    });
  }

  Stage Distinct() {
    stages::Distinct distinct;
    if (!tokens_.TryTake("on")) return distinct;
    TANDEM_RETURN_IF_ERROR(tokens_.Expect("("));
    TANDEM_RETURN_IF_ERROR(tokens_.ForEachInList([&]() -> Status {
      TANDEM_ASSIGN_OR_RETURN(Expr key, Expression());
      distinct.keys.push_back(std::move(key));
      return absl::OkStatus();
    }));
    TANDEM_RETURN_IF_ERROR(tokens_.Expect(")"));
    if (tokens_.TryTake("order by")) TANDEM_RETURN_IF_ERROR(OrderKeys(distinct.order));
    return distinct;
  }

  Stage NodeCall() {
    stages::Call call;
    TANDEM_ASSIGN_OR_RETURN(call.name, tokens_.TakeName("a node's name"));
    TANDEM_RETURN_IF_ERROR(tokens_.Expect("("));
    if (!tokens_.Sees(")"))
      TANDEM_RETURN_IF_ERROR(tokens_.ForEachInList([&] { return OptionValues(call.args); }));
    TANDEM_RETURN_IF_ERROR(tokens_.Expect(")"));
    return call;
  }

  Parsed Join(const Declaration& left, JoinType type, const SourcePosition& here) {
    TANDEM_ASSIGN_OR_RETURN(const Declaration right, Source());
    stages::Join join{type};
    if (type != JoinType::kCross && tokens_.TryTake("on")) {
      TANDEM_ASSIGN_OR_RETURN(join.on, Expression());
    } else if (type != JoinType::kCross) {
      if (!tokens_.TryTake("using (")) return tokens_.Unexpected("ON or USING (...)");
      TANDEM_RETURN_IF_ERROR(tokens_.ForEachInList([&]() -> Status {
        const SourcePosition at = tokens_.position();
        TANDEM_ASSIGN_OR_RETURN(std::string name, tokens_.TakeName("a column's name"));
        join.shared_columns.push_back(Col(std::move(name)).At(at));
        return absl::OkStatus();
      }));
      TANDEM_RETURN_IF_ERROR(tokens_.Expect(")"));
    }
    return Declaration(std::move(join), {left, right}, here);
  }

  Tokens& tokens_;
  const Parameters& parameters_;
  std::map<std::string, Declaration> tables_;
};

}  // namespace

StatusOr<Declaration> ParsePipeline(std::string_view text, const PipelineInputs& inputs) {
  TANDEM_ASSIGN_OR_RETURN(Tokens tokens, Tokens::Read(text));
  TANDEM_ASSIGN_OR_RETURN(Declaration pipeline, PipelineParser(tokens, inputs).Pipeline());
  tokens.TryTake(";");
  if (tokens.Peek().kind != Kind::kEnd) return tokens.Unexpected("'|>' before the next stage");
  return pipeline;
}

StatusOr<Expr> ParseExpression(std::string_view text, const Parameters& parameters) {
  TANDEM_ASSIGN_OR_RETURN(Tokens tokens, Tokens::Read(text));
  TANDEM_ASSIGN_OR_RETURN(Expr expr, ParseExpr(tokens, parameters));
  if (tokens.Peek().kind != Kind::kEnd) return tokens.Unexpected("the end");
  return expr;
}

}  // namespace tandem::acero_lite
