// The file formats by name.
#pragma once

#include <optional>
#include <string_view>

#include "tandem/acero_lite/data/status.h"

namespace tandem::acero_lite {

enum class Format { kParquet, kArrow, kCsv, kJsonLines };

// Its name in options, which is also its usual extension.
std::string_view FormatName(Format format);

// Takes the usual extensions too, in any case.
std::optional<Format> FormatNamed(std::string_view name);

// By the extension, after any .gz or .zst.
std::optional<Format> FormatOfPath(std::string_view path);

}  // namespace tandem::acero_lite
