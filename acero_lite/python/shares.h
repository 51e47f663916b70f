// Splits a row-wise pipeline's dataset into shares that other processes can run, each on its own.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tandem/acero_lite/planner/query.h"

namespace tandem::acero_lite::python {

// Lists the dataset once, and describes about `count` runs of its files that are even in size.
// Refuses a pipeline whose result on a share would not be a part of its result on the whole.
// Blocks.
StatusOr<std::vector<std::string>> SplitIntoShares(Runtime& runtime, const Declaration& pipeline,
                                                   std::optional<int> count);

// The same pipeline over one share. It lists nothing, and has the whole dataset's schema.
StatusOr<Declaration> OnShare(const Declaration& pipeline, const std::string& share);

}  // namespace tandem::acero_lite::python
