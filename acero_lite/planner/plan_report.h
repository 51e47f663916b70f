// Describes a plan, and how a run of it went.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tandem/acero_lite/plan/query_options.h"

namespace tandem::acero_lite {

std::string FormatPlan(const NodeReport& sink);

// For a query that ran with `analyze`. The last line says what bounded it.
std::string FormatAnalysis(const QueryStats& stats, Duration elapsed, int threads);

std::string FormatBytes(std::int64_t bytes);
std::string FormatCount(std::int64_t count);

// Safe to print: control characters and bytes that are not UTF-8 are spelled out as escapes.
std::string Printable(std::string_view text, bool keep_newlines = false);

}  // namespace tandem::acero_lite
