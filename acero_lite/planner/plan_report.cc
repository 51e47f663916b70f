#include "tandem/acero_lite/planner/plan_report.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "arrow/util/utf8.h"

#include "tandem/core/machine.h"

namespace tandem::acero_lite {
namespace {

std::string Milliseconds(std::int64_t nanos) {
  return absl::StrFormat("%.1f ms", static_cast<double>(nanos) / 1e6);
}

std::string Figures(const NodeReport& node) {
  std::string text = absl::StrCat(
      "rows ", FormatCount(node.rows), ", time ", Milliseconds(node.busy_nanos), ", paused ",
      Milliseconds(node.paused_nanos), ", peak ", FormatBytes(node.peak_bytes));
  if (node.label != "scan") return text;
  return absl::StrCat(text, "; read ", node.units_read.load(), " row groups or blocks, skipped ",
                      node.units_skipped.load(), "; skipped ", node.files_skipped.load(), " files");
}

// Returns the time that the node and those beneath it were busy.
std::int64_t AppendTree(const NodeReport& node, const std::string& lead, const std::string& indent,
                        bool figures, std::string& out) {
  absl::StrAppend(&out, lead, Printable(node.label), node.detail.empty() ? "" : "  ",
                  Printable(node.detail), "\n");
  if (figures)
    absl::StrAppend(&out, indent, node.inputs.empty() ? "   " : "│  ", Figures(node), "\n");
  std::int64_t busy = node.busy_nanos;
  for (const auto& input : node.inputs) {
    const bool last = input == node.inputs.back();
    busy += AppendTree(*input, indent + (last ? "└─ " : "├─ "), indent + (last ? "   " : "│  "),
                       figures, out);
  }
  return busy;
}

}  // namespace

std::string FormatPlan(const NodeReport& sink) {
  std::string text;
  AppendTree(sink, "", "", /*figures=*/false, text);
  return text;
}

std::string FormatAnalysis(const QueryStats& stats, Duration elapsed, int threads) {
  std::string text;
  const std::int64_t busy = AppendTree(*stats.plan, "", "", /*figures=*/true, text);
  const auto share = [&](std::int64_t nanos, int among) {
    return std::min<std::int64_t>(100 * nanos / std::max<std::int64_t>(elapsed.count() * among, 1),
                                  100);
  };
  const std::int64_t cpu = share(busy, std::min(threads, AvailableCores()));
  const std::int64_t reading = share(stats.read_nanos, 1);
  const std::int64_t consumer = share(stats.consumer_nanos, 1);
  // Reads and writes overlap with busy threads by design, so they count only if those were not.
  const bool waited = cpu < 60 && std::max(reading, consumer) > std::max<std::int64_t>(cpu, 40);
  absl::StrAppend(&text, "\n", FormatCount(stats.rows), stats.rows == 1 ? " row in " : " rows in ",
                  Milliseconds(elapsed.count()), "; read ", FormatBytes(stats.bytes_read), " in ",
                  FormatCount(stats.read_requests), " requests; peak ",
                  FormatBytes(stats.peak_bytes), "; spilled ", FormatBytes(stats.spilled_bytes),
                  "\n");
  absl::StrAppend(&text, "Bound by ",
                  !waited               ? (cpu < 40 ? "CPU, in planning and start-up" : "CPU")
                  : consumer >= reading ? "its consumer"
                                        : "I/O",
                  ": threads were busy ", cpu, "% of the time, reading ", reading,
                  "%, and handing over results ", consumer, "%.\n");
  return text;
}

std::string FormatBytes(std::int64_t bytes) {
  if (bytes < 1024) return absl::StrCat(bytes, " B");
  auto size = static_cast<double>(bytes) / 1024;
  std::string_view units = "KMGTP";
  for (; size >= 1024 && units.size() > 1; units.remove_prefix(1)) size /= 1024;
  return absl::StrFormat("%.1f %ciB", size, units[0]);
}

std::string FormatCount(std::int64_t count) {
  std::string text = absl::StrCat(count);
  for (std::size_t at = text.size(); at > 3;) text.insert(at -= 3, ",");
  return text;
}

std::string Printable(std::string_view text, bool keep_newlines) {
  arrow::util::InitializeUTF8();
  std::string safe;
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text[0]);
    const std::string_view character = text.substr(0, std::max(std::countl_one(lead), 1));
    // The second range of controls, and the marks that reverse the text around them.
    const bool control = lead < ' ' || lead == 0x7F ||
                         (character >= "\xC2\x80" && character <= "\xC2\x9F") ||
                         (character >= "\xE2\x80\xAA" && character <= "\xE2\x80\xAE") ||
                         (character >= "\xE2\x81\xA6" && character <= "\xE2\x81\xA9");
    const bool plain =
        (!control && arrow::util::ValidateUTF8(character)) || (keep_newlines && lead == '\n');
    absl::StrAppend(&safe, plain          ? std::string(character)
                           : lead == '\n' ? "\\n"
                           : lead == '\t' ? "\\t"
                                          : absl::StrFormat("\\x%02X", lead));
    text.remove_prefix(plain ? character.size() : 1);
  }
  return safe;
}

}  // namespace tandem::acero_lite
