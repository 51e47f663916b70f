// Characters in UTF-8 text.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string_view>

namespace tandem::acero_lite {

inline bool IsUtf8Continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0) == 0x80;
}

inline std::int64_t CountCharacters(std::string_view text) {
  return std::ranges::count_if(text, std::not_fn(IsUtf8Continuation));
}

}  // namespace tandem::acero_lite
