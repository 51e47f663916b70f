// Reads a pipeline in SQL's pipe syntax. See docs/pipelines.md.
//
//   StatusOr<Declaration> query = ParsePipeline("FROM 'sales/' |> WHERE amount > $least",
//   {.parameters = {{"least", 5}}});
//
// Failure: a mistake is InvalidArgument, and its message shows the place.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "tandem/acero_lite/planner/declaration.h"
#include "tandem/acero_lite/sql/tokens.h"

namespace tandem::acero_lite {

struct PipelineInputs {
  std::map<std::string, Declaration> tables;  // What FROM and JOIN can name.
  Parameters parameters;
};

StatusOr<Declaration> ParsePipeline(std::string_view text, const PipelineInputs& inputs = {});

// One expression, for use in a Declaration.
StatusOr<Expr> ParseExpression(std::string_view text, const Parameters& parameters = {});

}  // namespace tandem::acero_lite
