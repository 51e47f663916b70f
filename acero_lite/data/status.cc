#include "tandem/acero_lite/data/status.h"

#include <memory>
#include <string>

#include "arrow/util/io_util.h"

namespace tandem::acero_lite {
namespace {

struct CodeDetail final : arrow::StatusDetail {
  explicit CodeDetail(absl::StatusCode original) : code(original) {}
  const char* type_id() const override { return "tandem::StatusCode"; }
  std::string ToString() const override { return absl::StatusCodeToString(code); }

  absl::StatusCode code;
};

}  // namespace

Status AsStatus(const arrow::Status& status) {
  if (status.ok()) return absl::OkStatus();
  if (const auto* ours = dynamic_cast<const CodeDetail*>(status.detail().get())) {
    return {ours->code, status.message()};
  }
  if (const int error = arrow::internal::ErrnoFromStatus(status); error != 0) {
    const Status system = absl::ErrnoToStatus(error, status.message());
    return absl::IsInvalidArgument(system) ? absl::UnknownError(system.message()) : system;
  }
  switch (status.code()) {
    case arrow::StatusCode::OutOfMemory:
    case arrow::StatusCode::CapacityError:
      return absl::ResourceExhaustedError(status.message());
    case arrow::StatusCode::Cancelled:
      return absl::CancelledError(status.message());
    case arrow::StatusCode::NotImplemented:
      return absl::UnimplementedError(status.message());
    case arrow::StatusCode::Invalid:
      return DataError(status.message());
    default:
      return absl::UnknownError(status.message());
  }
}

arrow::Status ToArrowStatus(const Status& status) {
  if (status.ok()) return arrow::Status::OK();
  return {absl::IsCancelled(status) ? arrow::StatusCode::Cancelled : arrow::StatusCode::Invalid,
          std::string(status.message()), std::make_shared<CodeDetail>(status.code())};
}

Status Annotate(const Status& status, std::string_view context) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

}  // namespace tandem::acero_lite
