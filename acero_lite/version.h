#pragma once

#include <string_view>

namespace tandem::acero_lite {

inline constexpr std::string_view kVersion = "0.2.0";

}  // namespace tandem::acero_lite
