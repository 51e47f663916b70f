// As dates are read and printed, whatever the locale.
#pragma once

#include <array>
#include <string_view>

namespace tandem::acero_lite {

inline constexpr std::array<std::string_view, 12> kMonthNames = {
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December"};

}  // namespace tandem::acero_lite
