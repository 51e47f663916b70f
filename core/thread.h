// Starts the threads that backends run on.
#pragma once

#include <string_view>
#include <thread>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"

namespace tandem {

// The thread shows in debuggers and traces as `tandem-NAME`, cut to the system's 15 bytes. Fails if
// the system has no thread to give.
absl::StatusOr<std::thread> StartThread(std::string_view name, absl::AnyInvocable<void()> body);

}  // namespace tandem
