// Works out the types of JSON lines' members, and converts them.
#pragma once

#include <span>

#include "tandem/acero_lite/data/exchange.h"
#include "tandem/acero_lite/formats/text/text_reader.h"

namespace tandem::acero_lite {

// The members that `options` declares, then the others in order of appearance.
StatusOr<SchemaPtr> InferJsonSchema(const TextBlock& sample, const TextOptions& options);

// The `selected` fields of `schema`. A member that `schema` lacks is an error wherever it would
// otherwise go missing: within a selected value, or if all are selected.
StatusOr<RecordBatchPtr> ConvertJson(const TextBlock& block, const arrow::Schema& schema,
                                     std::span<const int> selected, const TextOptions& options,
                                     Pool* pool);

}  // namespace tandem::acero_lite
