// Types as pipelines spell them.
#pragma once

#include <string>
#include <string_view>

#include "tandem/acero_lite/data/status.h"
#include "tandem/acero_lite/data/types.h"

namespace tandem::acero_lite {

// Takes SQL's names and Arrow's in any case: BIGINT, int64, DECIMAL(15, 2), TIMESTAMP(3, UTC).
StatusOr<TypePtr> ParseType(std::string_view text);

// A spelling that ParseType takes, for the types that it knows; otherwise Arrow's.
std::string TypeName(const arrow::DataType& type);

}  // namespace tandem::acero_lite
