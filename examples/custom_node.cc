// A node of one's own, called from a pipeline. Usage: custom_node PIPELINE

#include <iostream>

#include "absl/strings/numbers.h"
#include "arrow/table.h"

#include "tandem/acero_lite/plan/map_node.h"
#include "tandem/acero_lite/planner/query.h"
#include "tandem/acero_lite/sql/parser.h"
#include "tandem/backends/default.h"

namespace {

using namespace tandem::acero_lite;

// Keeps the first few rows of every batch, as a quick sample.
class Sample final : public MapNode {
 public:
  Sample(ExecPlan& plan, ExecNode* input, std::int64_t rows)
      : MapNode(plan, {.label = "sample", .inputs = {{input}}, .schema = input->schema()}),
        rows_(rows) {}

 private:
  absl::StatusOr<Batch> Map(Batch batch) override {
    return batch.Slice(0, std::min(rows_, batch.rows));
  }

  const std::int64_t rows_;
};

absl::StatusOr<ExecNode*> AddSample(ExecPlan& plan, ExecNode* input,
                                    const std::vector<std::string>& args) {
  std::uint32_t rows = 0;
  if (args.size() != 1 || !absl::SimpleAtoi(args[0], &rows))
    return absl::InvalidArgumentError("sample takes a number of rows");
  return plan.Add<Sample>(input, rows);
}

absl::StatusOr<TablePtr> Run(std::string_view pipeline) {
  TANDEM_RETURN_IF_ERROR(RegisterNode("sample", AddSample));
  TANDEM_ASSIGN_OR_RETURN(const Declaration query, ParsePipeline(pipeline));
  tandem::Runtime& runtime = tandem::DefaultRuntime();
  return runtime.Wait(ToTable(runtime, query));
}

}  // namespace

int main(int argc, char** argv) {
  const absl::StatusOr<TablePtr> table = Run(argc > 1 ? argv[1] : "");
  std::cout << (table.ok() ? (*table)->ToString() : table.status().ToString()) << '\n';
  return table.ok() ? 0 : 1;
}
