#include "tandem/acero_lite/cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cwchar>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "arrow/array/array_base.h"
#include "arrow/record_batch.h"
#include "arrow/scalar.h"

#include "tandem/acero_lite/expr/operators.h"
#include "tandem/acero_lite/planner/plan_report.h"
#include "tandem/acero_lite/write/cell_text.h"

namespace tandem::acero_lite::cli {
namespace {

constexpr std::size_t kRowsThatSetWidths = 1000;
constexpr int kNarrowestText = 12;
constexpr int kGap = 2;
constexpr std::size_t kLongestCellBytes = 2000;

// The longest start of `text` that takes at most `most` columns, and how many it does take.
std::pair<std::string_view, int> Fit(std::string_view text, int most) {
  std::mbstate_t state{};
  std::size_t bytes = 0;
  int width = 0;
  while (bytes < text.size()) {
    wchar_t character = 0;
    const auto length = static_cast<std::ptrdiff_t>(
        std::mbrtowc(&character, text.data() + bytes, text.size() - bytes, &state));
    const int columns = length > 0 ? std::max(wcwidth(character), 0) : 1;
    if (width + columns > most) break;
    width += columns;
    bytes += std::max<std::ptrdiff_t>(length, 1);
  }
  return {text.substr(0, bytes), width};
}

StatusOr<std::vector<std::string>> Cells(const std::shared_ptr<arrow::Array>& array) {
  TANDEM_ASSIGN_OR_RETURN(const Column column,
                          ImportColumn(array->data(), arrow::default_memory_pool()));
  const StatusOr<CellText> text = CellText::Make(column, arrow::default_memory_pool());
  std::vector<std::string> cells;
  std::string scratch;
  for (std::int64_t row = 0; row < array->length(); ++row) {
    if (!text.ok()) {  // A type that only Arrow can show.
      TANDEM_ASSIGN_OR_RETURN(const ScalarPtr value, array->GetScalar(row));
      scratch = value->ToString();
    }
    cells.push_back(Printable((!text.ok()          ? std::string_view(scratch)
                               : text->IsNull(row) ? std::string_view("NULL")
                                                   : text->Plain(row, scratch))
                                  .substr(0, kLongestCellBytes)));
  }
  return cells;
}

}  // namespace

int DisplayWidth(std::string_view text) {
  return Fit(text, std::numeric_limits<int>::max() / 2).second;
}

int TerminalWidth() {
  if (winsize size{}; ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
    return size.ws_col;
  const char* variable = std::getenv("COLUMNS");
  int columns = 0;
  return variable != nullptr && absl::SimpleAtoi(variable, &columns) && columns > 0
             ? columns
             : std::numeric_limits<int>::max() / 2;
}

std::string WrapTree(std::string_view text, int width) {
  constexpr int kLeastRoom = 20;
  std::string wrapped;
  for (std::string_view line : absl::StrSplit(absl::StripSuffix(text, "\n"), '\n')) {
    const std::string_view branches = line.substr(0, line.find_first_not_of(" │├└─"));
    const std::string indent =
        absl::StrReplaceAll(branches, {{"├", "│"}, {"└", " "}, {"─", " "}}) + "    ";
    absl::StrAppend(&wrapped, branches);
    line.remove_prefix(branches.size());
    for (int used = DisplayWidth(branches);; used = DisplayWidth(indent)) {
      std::string_view part = Fit(line, std::max(width - used, kLeastRoom)).first;
      if (part.size() < line.size())
        part = part.substr(0, std::max<std::size_t>(part.rfind(' '), 1));
      line = absl::StripLeadingAsciiWhitespace(line.substr(part.size()));
      absl::StrAppend(&wrapped, part, "\n", line.empty() ? "" : indent);
      if (line.empty()) break;
    }
  }
  return wrapped;
}

TablePrinter::TablePrinter(const arrow::Schema& schema, int width) : width_(width) {
  for (const FieldPtr& field : schema.fields()) {
    names_.push_back(Printable(field->name()));
    const TypePtr type = WorkingType(field->type());
    types_.push_back(Printable(type->id() == arrow::Type::DATE32 ? "date"
                               : arrow::is_nested(type->id())    ? type->name()
                                                                 : type->ToString()));
    numeric_.push_back(IsNumber(*type));
  }
}

StatusOr<std::string> TablePrinter::Add(const arrow::RecordBatch& batch) {
  const std::size_t first = pending_.size();
  pending_.resize(first + batch.num_rows());
  for (int column = 0; column < (widths_.empty() ? batch.num_columns() : std::ssize(widths_));
       ++column) {
    TANDEM_ASSIGN_OR_RETURN(std::vector<std::string> cells, Cells(batch.column(column)));
    for (std::size_t row = 0; row < cells.size(); ++row)
      pending_[first + row].push_back(std::move(cells[row]));
  }
  rows_ += batch.num_rows();
  return widths_.empty() && pending_.size() < kRowsThatSetWidths ? "" : Flush();
}

std::string TablePrinter::Finish() {
  std::string text = Flush() + FormatCount(rows_) + (rows_ == 1 ? " row" : " rows");
  if (widths_.size() < names_.size())
    absl::StrAppend(&text, "; ", widths_.size(), " of ", names_.size(), " columns fit");
  return text + "\n";
}

// Narrows the widest text first, and leaves columns out only when that is not enough. Numbers and
// dates are never cut.
void TablePrinter::ChooseWidths() {
  std::vector<int> least;
  for (std::size_t column = 0; column < names_.size(); ++column) {
    int values = 0;
    for (const Row& row : pending_) values = std::max(values, DisplayWidth(row[column]));
    widths_.push_back(
        std::max({values, DisplayWidth(names_[column]), DisplayWidth(types_[column])}));
    const bool whole = numeric_[column] || types_[column].starts_with("date") ||
                       types_[column].starts_with("time");
    least.push_back(std::min(widths_.back(), std::max(whole ? values : 0, kNarrowestText)));
  }
  const auto total = [](const std::vector<int>& widths) {
    return std::reduce(widths.begin(), widths.end()) + kGap * (std::ssize(widths) - 1);
  };
  while (least.size() > 1 && total(least) > width_) least.pop_back();
  widths_.resize(least.size());
  while (total(widths_) > width_) {
    std::size_t roomiest = 0;
    for (std::size_t i = 0; i < widths_.size(); ++i) {
      if (widths_[i] - least[i] > widths_[roomiest] - least[roomiest]) roomiest = i;
    }
    if (widths_[roomiest] == least[roomiest]) break;
    --widths_[roomiest];
  }
}

std::string TablePrinter::Flush() {
  std::string text;
  if (widths_.empty()) {
    ChooseWidths();
    Row rules;
    for (const int width : widths_) {
      std::string& rule = rules.emplace_back();
      for (int i = 0; i < width; ++i) rule += "─";
    }
    text = Line(names_) + Line(types_) + Line(rules);
  }
  for (const Row& row : std::exchange(pending_, {})) text += Line(row);
  return text;
}

std::string TablePrinter::Line(const Row& row) const {
  std::string line;
  for (std::size_t column = 0; column < widths_.size(); ++column) {
    std::string cell = row[column];
    const bool is_number = numeric_[column] && &row != &names_ && &row != &types_;
    if (DisplayWidth(cell) > widths_[column] && !is_number)
      cell = absl::StrCat(Fit(cell, widths_[column] - 1).first, "…");
    const std::string padding(std::max(widths_[column] - DisplayWidth(cell), 0), ' ');
    absl::StrAppend(&line, std::string(column == 0 ? 0 : kGap, ' '),
                    numeric_[column] ? padding + cell : cell + padding);
  }
  line.erase(line.find_last_not_of(' ') + 1);
  return line + "\n";
}

Progress::Progress(const QueryStats& stats) {
  if (isatty(STDERR_FILENO) == 0) return;
  thread_ = std::jthread([this, &stats, start = absl::Now()] {
    if (done_.WaitFor(std::chrono::seconds(1))) return;
    do {
      const std::int64_t total = stats.input_bytes;
      const std::string share =
          total > 0 && stats.input_bytes_done <= total
              ? absl::StrCat(100 * stats.input_bytes_done / total, "% scanned, ")
              : "";
      const std::string spilled =
          stats.spilled_bytes > 0 ? absl::StrCat(", ", FormatBytes(stats.spilled_bytes), " spilled")
                                  : "";
      absl::FPrintF(stderr, "\r%s%s read%s, %.0f s\x1B[K", share, FormatBytes(stats.bytes_read),
                    spilled, absl::ToDoubleSeconds(absl::Now() - start));
    } while (!done_.WaitFor(std::chrono::milliseconds(200)));
    std::fputs("\r\x1B[K", stderr);
  });
}

Progress::~Progress() { done_.Notify(); }

}  // namespace tandem::acero_lite::cli
