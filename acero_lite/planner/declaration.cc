#include "tandem/acero_lite/planner/declaration.h"

#include <map>
#include <mutex>

#include "absl/strings/ascii.h"
#include "arrow/record_batch.h"
#include "arrow/table.h"

#include "tandem/acero_lite/expr/scope.h"

namespace tandem::acero_lite {
namespace {

using ReaderPtr = std::shared_ptr<arrow::RecordBatchReader>;

struct Registry {
  static Registry& Get() {
    static auto* const kRegistry = new Registry;
    return *kRegistry;
  }
  std::mutex mutex;
  std::map<std::string, NodeFactory> factories;
};

}  // namespace

Status RegisterNode(const std::string& name, NodeFactory factory) {
  const std::scoped_lock lock(Registry::Get().mutex);
  if (Registry::Get().factories.emplace(absl::AsciiStrToLower(name), std::move(factory)).second)
    return absl::OkStatus();
  return absl::AlreadyExistsError(absl::StrCat("a node named '", name, "' is already registered"));
}

StatusOr<NodeFactory> FindNode(const std::string& name) {
  const std::scoped_lock lock(Registry::Get().mutex);
  std::vector<std::string> names;
  for (const auto& entry : Registry::Get().factories) names.push_back(entry.first);
  TANDEM_ASSIGN_OR_RETURN(const int index, FindName("node", name, names));
  return Registry::Get().factories[names[index]];
}

Declaration::Declaration(stages::Stage stage, std::vector<Declaration> inputs,
                         SourcePosition position) {
  auto node = std::make_shared<Node>(std::move(stage), std::move(inputs), std::move(position));
  if (const auto* scan = std::get_if<stages::Scan>(&node->stage))
    node->uses_object_store = IsObjectStoreUri(scan->source.uri);
  if (const auto* tee = std::get_if<stages::Tee>(&node->stage))
    node->uses_object_store = IsObjectStoreUri(tee->options.uri);
  for (const Declaration& input : node->inputs) {
    node->stage_count = std::min(node->stage_count + input.stage_count(), kMaxStages + 1);
    node->uses_object_store |= input.uses_object_store();
  }
  node_ = std::move(node);
}

Declaration Declaration::FromTable(std::shared_ptr<arrow::Table> table) {
  const auto open = [table](QueryContext&) -> PullBatch {
    return [reader = std::make_shared<arrow::TableBatchReader>(table)] {
      return AsStatusOr(reader->Next());
    };
  };
  return {stages::Source{"table_source", table->schema(), open, table->num_rows()}, {}};
}

Declaration Declaration::FromReader(SchemaPtr schema, std::function<StatusOr<ReaderPtr>()> open,
                                    std::optional<std::int64_t> rows) {
  const auto start = [open = std::move(open)](QueryContext& context) -> PullBatch {
    const auto read = [open, reader = std::make_shared<ReaderPtr>()]() -> StatusOr<RecordBatchPtr> {
      if (*reader == nullptr) {
        TANDEM_ASSIGN_OR_RETURN(*reader, open());
      }
      return AsStatusOr((*reader)->Next());
    };
    return [&context, read] { return context.RunIo("read batch", read); };
  };
  return {stages::Source{"reader_source", std::move(schema), start, rows}, {}};
}

Declaration Declaration::FromReader(ReaderPtr reader) {
  const SchemaPtr schema = reader->schema();
  return FromReader(schema,
                    [reader = std::move(reader),
                     used = std::make_shared<std::atomic_flag>()]() -> StatusOr<ReaderPtr> {
                      if (used->test_and_set())
                        return absl::FailedPreconditionError(
                            "the input is a stream, which can be read only once");
                      return reader;
                    });
}

Declaration Declaration::FromPull(SchemaPtr schema, PullBatch pull) {
  return {stages::Source{"pull_source", std::move(schema),
                         [pull = std::move(pull)](QueryContext&) { return pull; }},
          {}};
}

Declaration Declaration::JoinUsing(const Declaration& right,
                                   const std::vector<std::string>& columns, JoinType type) const {
  stages::Join join{type};
  for (const std::string& column : columns) join.shared_columns.push_back(Col(column));
  return {std::move(join), {*this, right}};
}

}  // namespace tandem::acero_lite
