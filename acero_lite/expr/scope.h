// The columns that an expression can name.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/acero_lite/expr/bound_expr.h"

namespace tandem::acero_lite {

struct NamedColumn {
  ColumnId id;
  FieldPtr field;         // Its name, and the type that a sink gives it.
  std::string qualifier;  // The alias of its source, if any.

  enum class Visibility {
    kShown,
    kOnRequest,  // Such as `_file`: it can be named, but is not part of `*`.
    kQualified,  // A USING key of one side: only `alias.name` reaches it.
  };
  Visibility visibility = Visibility::kShown;

  const std::string& name() const { return field->name(); }
  bool shown() const { return visibility == Visibility::kShown; }
  BoundPtr Ref() const { return MakeColumnRef(id, WorkingType(field->type())); }
};

using Scope = std::vector<NamedColumn>;

// Case is ignored, but an exact match wins. The error for a missing name suggests the nearest, and
// is NotFound so that callers can tell it from an ambiguous one.
StatusOr<int> FindName(std::string_view kind, std::string_view name,
                       std::span<const std::string> names);

// An index into `scope`, by the same rules. An empty qualifier matches any.
StatusOr<int> FindColumn(const Scope& scope, std::string_view qualifier, std::string_view name);

// The shown columns.
SchemaPtr SchemaOf(const Scope& scope);

}  // namespace tandem::acero_lite
