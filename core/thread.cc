#include "tandem/core/thread.h"

#include <pthread.h>

#include <string>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"

namespace tandem {

absl::StatusOr<std::thread> StartThread(std::string_view name, absl::AnyInvocable<void()> body) {
  constexpr std::size_t kMaxNameBytes = 15;
  try {
    return std::thread([name = absl::StrCat("tandem-", name).substr(0, kMaxNameBytes),
                        body = std::move(body)]() mutable {
      pthread_setname_np(pthread_self(), name.c_str());
      body();
    });
  } catch (const std::system_error& error) {
    return absl::ResourceExhaustedError(absl::StrCat("cannot start a thread: ", error.what()));
  }
}

}  // namespace tandem
