#include "tandem/backends/all.h"

#include <array>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace tandem {

std::span<const Backend* const> AllBackends() {
  static constexpr std::array kAll = {&kFifoBackend,  &kStealingBackend, &kTbbBackend,
                                      &kAsioBackend,  &kSerialBackend,   &kSimBackend,
                                      &kInlineBackend};
  return kAll;
}

absl::StatusOr<const Backend*> FindBackend(std::string_view name, Role role) {
  std::vector<std::string_view> choices;
  for (const Backend* backend : AllBackends()) {
    if (!(role == Role::kCpu ? backend->serves_cpu : backend->serves_io)) continue;
    if (backend->name == name) return backend;
    choices.push_back(backend->name);
  }
  return absl::InvalidArgumentError(absl::StrCat("there is no ", role == Role::kCpu ? "CPU" : "I/O",
                                                 " backend '", name, "'; choose from ",
                                                 absl::StrJoin(choices, ", ")));
}

}  // namespace tandem
