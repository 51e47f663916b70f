// Every backend, by name. Links oneTBB and Asio both.
#pragma once

#include <span>
#include <string_view>

#include "absl/status/statusor.h"

#include "tandem/backends/backend.h"

namespace tandem {

std::span<const Backend* const> AllBackends();

// The error lists the names that serve `role`.
absl::StatusOr<const Backend*> FindBackend(std::string_view name, Role role);

}  // namespace tandem
