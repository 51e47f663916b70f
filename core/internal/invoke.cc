#include "tandem/core/internal/invoke.h"

#include <cstdio>
#include <exception>
#include <new>

#include "absl/strings/str_cat.h"

namespace tandem::internal {

absl::Status StatusFromCurrentException() noexcept {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  } catch (const absl::BadStatusOrAccess& access) {
    return access.status();
  } catch (const std::exception& exception) {
    return absl::UnknownError(absl::StrCat("uncaught exception: ", exception.what()));
  } catch (...) {
    return absl::UnknownError("uncaught exception of unknown type");
  }
}

void ReportUnobserved(const absl::Status& failure) noexcept {
  std::fprintf(stderr, "tandem: a task or callback failed with nobody awaiting it: %s\n",
               failure.ToString().c_str());
}

}  // namespace tandem::internal
