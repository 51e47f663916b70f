#include "tandem/acero_lite/expr/scope.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"

namespace tandem::acero_lite {
namespace {

// Insertions, deletions and replacements, ignoring case and all but the start of a long name.
std::size_t EditDistance(std::string_view a, std::string_view b) {
  constexpr std::size_t kComparedBytes = 64;
  a = a.substr(0, kComparedBytes);
  b = b.substr(0, kComparedBytes);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t replace =
          diagonal + (absl::ascii_tolower(letter) == absl::ascii_tolower(b[j]) ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replace, row[j] + 1, row[j + 1] + 1});
    }
  }
  return row.back();
}

Status Unknown(std::string_view kind, std::string_view name, std::span<const std::string> names) {
  std::string message = absl::StrCat("unknown ", kind, " '", name, "'");
  const auto distance = [&](const std::string& other) { return EditDistance(name, other); };
  const auto nearest = std::ranges::min_element(names, {}, distance);
  constexpr std::size_t kMostListed = 12;
  if (nearest != names.end() &&
      (distance(*nearest) <= 1 + name.size() / 3 || names.size() > kMostListed)) {
    absl::StrAppend(&message, "; did you mean '", *nearest, "'?");
  } else if (!names.empty()) {
    absl::StrAppend(&message, "; choose from ", absl::StrJoin(names, ", "));
  }
  return absl::NotFoundError(message);
}

// The indices below `count` that match exactly or, failing that, in another case.
template <class NameOf>
std::vector<int> Matches(std::string_view name, std::size_t count, NameOf name_of) {
  std::vector<int> exact;
  std::vector<int> loose;
  for (int i = 0; i < static_cast<int>(count); ++i) {
    const std::string* other = name_of(i);
    if (other != nullptr && absl::EqualsIgnoreCase(*other, name))
      (*other == name ? exact : loose).push_back(i);
  }
  return exact.empty() ? loose : exact;
}

}  // namespace

StatusOr<int> FindName(std::string_view kind, std::string_view name,
                       std::span<const std::string> names) {
  const std::vector<int> matches = Matches(name, names.size(), [&](int i) { return &names[i]; });
  if (matches.empty()) return Unknown(kind, name, names);
  if (matches.size() > 1) return UsageError(kind, " '", name, "' is ambiguous");
  return matches[0];
}

StatusOr<int> FindColumn(const Scope& scope, std::string_view qualifier, std::string_view name) {
  const auto reachable_name = [&](int i) {
    const bool reachable = qualifier.empty()
                               ? scope[i].visibility != NamedColumn::Visibility::kQualified
                               : absl::EqualsIgnoreCase(scope[i].qualifier, qualifier);
    return reachable ? &scope[i].name() : nullptr;
  };
  std::vector<int> matches = Matches(name, scope.size(), reachable_name);
  if (matches.empty()) {
    std::vector<std::string> names;
    for (int i = 0; i < std::ssize(scope); ++i) {
      if (reachable_name(i) != nullptr &&
          scope[i].visibility != NamedColumn::Visibility::kOnRequest)
        names.push_back(scope[i].name());
    }
    return Unknown("column", name, names);
  }
  const auto is_shown = [&](int i) { return scope[i].shown(); };
  if (std::ranges::any_of(matches, is_shown)) std::erase_if(matches, std::not_fn(is_shown));
  if (std::ranges::any_of(matches, [&](int i) { return scope[i].id != scope[matches[0]].id; })) {
    return UsageError("column '", name, "' is ambiguous; name its source with AS, and write alias.",
                      name);
  }
  return matches[0];
}

SchemaPtr SchemaOf(const Scope& scope) {
  arrow::FieldVector fields;
  for (const NamedColumn& column : scope) {
    if (column.shown()) fields.push_back(column.field);
  }
  return arrow::schema(std::move(fields));
}

}  // namespace tandem::acero_lite
