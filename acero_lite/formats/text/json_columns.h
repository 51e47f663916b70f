// Works out the types of JSON lines' members, and converts them.
#pragma once

#include <vector>

#include "tandem/acero_lite/data/exchange.h"
#include "tandem/acero_lite/formats/text/text_reader.h"

namespace tandem::acero_lite {

// The members that `options` declares, then the others in order of appearance.
StatusOr<SchemaPtr> InferJsonSchema(const TextBlock& sample, const TextOptions& options);

// Gives the `selected` fields of `schema`. A member that `schema` lacks is an error wherever it
// would otherwise go missing: within a selected value, or if all are selected.
//
// Threading: immutable.
class JsonConverter {
 public:
  JsonConverter(const arrow::Schema& schema, std::vector<int> selected, const TextOptions& options,
                Pool* pool);

  // Converts some lines from `offset`, and moves it past them. A missing member takes room too, so
  // the more members there are, the fewer lines.
  StatusOr<RecordBatchPtr> Next(const TextBlock& block, std::int64_t& offset) const;

 private:
  TypePtr line_type_;
  std::vector<int> selected_;
  std::vector<bool> declared_;  // For each of those.
  SchemaPtr selected_schema_;
  int lines_per_batch_;
  Pool* pool_;
};

}  // namespace tandem::acero_lite
