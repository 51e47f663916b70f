// What a Parquet footer says about a column chunk's values.
#pragma once

#include "tandem/acero_lite/expr/facts.h"
#include "tandem/acero_lite/formats/parquet/footer.h"

namespace tandem::acero_lite {

// Claims only what every writer's statistics can be trusted for. `type` is the leaf's working type.
// May throw.
ColumnFacts FactsOfChunk(const ParquetLayout& layout, int leaf, const ColumnChunk& chunk,
                         const TypePtr& type, Pool* pool);

}  // namespace tandem::acero_lite
