// Where Arrow's errors become Abseil's, and the macros that pass either kind on.
//
// InvalidArgument is kept for a pipeline or option that is wrong whatever the data. Everything that
// goes wrong in a run has some other code.
#pragma once

#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "arrow/result.h"
#include "arrow/status.h"

namespace tandem::acero_lite {

using absl::Status;
using absl::StatusOr;

Status AsStatus(const arrow::Status& status);
inline Status AsStatus(Status status) { return status; }

template <class T>
Status AsStatus(const arrow::Result<T>& result) {
  return AsStatus(result.status());
}
template <class T>
Status AsStatus(const StatusOr<T>& result) {
  return result.status();
}

template <class T>
StatusOr<T> AsStatusOr(arrow::Result<T> result) {
  if (!result.ok()) return AsStatus(result);
  return *std::move(result);
}

// For Arrow interfaces that we implement. AsStatus gives the same code back.
arrow::Status ToArrowStatus(const Status& status);

// "CONTEXT: message", with the same code. OK stays OK.
Status Annotate(const Status& status, std::string_view context);

// The pipeline or an option is wrong.
template <class... Pieces>
Status UsageError(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

// The data is damaged, or does not fit what was asked of it.
template <class... Pieces>
Status DataError(const Pieces&... pieces) {
  return absl::DataLossError(absl::StrCat(pieces...));
}

}  // namespace tandem::acero_lite

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are keywords and declarations.
#define TANDEM_JOIN_TOKENS(a, b) a##b
#define TANDEM_UNIQUE_NAME(counter) TANDEM_JOIN_TOKENS(outcome_, counter)

#define TANDEM_CHECK_OUTCOME(leave, outcome, ...) \
  auto outcome = (__VA_ARGS__);                   \
  if (!outcome.ok()) leave ::tandem::acero_lite::AsStatus(outcome)

#define TANDEM_ASSIGN_OUTCOME(leave, outcome, target, ...) \
  TANDEM_CHECK_OUTCOME(leave, outcome, __VA_ARGS__);       \
  target = *std::move(outcome)
// NOLINTEND(bugprone-macro-parentheses)

#define TANDEM_RETURN_IF_ERROR(...)                             \
  do {                                                          \
    TANDEM_CHECK_OUTCOME(return, checked_outcome, __VA_ARGS__); \
  } while (false)
#define TANDEM_ASSIGN_OR_RETURN(target, ...) \
  TANDEM_ASSIGN_OUTCOME(return, TANDEM_UNIQUE_NAME(__COUNTER__), target, __VA_ARGS__)

// The same, in a coroutine.
#define TANDEM_CO_RETURN_IF_ERROR(...)                             \
  do {                                                             \
    TANDEM_CHECK_OUTCOME(co_return, checked_outcome, __VA_ARGS__); \
  } while (false)
#define TANDEM_CO_ASSIGN_OR_RETURN(target, ...) \
  TANDEM_ASSIGN_OUTCOME(co_return, TANDEM_UNIQUE_NAME(__COUNTER__), target, __VA_ARGS__)
