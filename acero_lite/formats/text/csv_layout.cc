#include "tandem/acero_lite/formats/text/csv_layout.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

#include "tandem/acero_lite/expr/scope.h"

namespace tandem::acero_lite {
namespace {

// The delimiter and the header are judged by the start of the sample alone.
constexpr std::int64_t kShapeRecords = 200;
constexpr std::int64_t kShapeBytes = 64 * kKiB;
constexpr std::int64_t kMaxTitleRecords = 20;

bool IsTyped(const CsvColumn& column) {
  return !IsBytes(*column.type) && column.type->id() != arrow::Type::NA;
}

std::string CellText(const CsvRecords& records, std::int64_t record, int field) {
  std::string scratch;
  return std::string(absl::StripAsciiWhitespace(Unquote(records.Raw(record, field), scratch).text));
}

struct Shape {
  int width = 1;             // The commonest.
  std::int64_t records = 0;  // How many have it.
};

Shape ShapeOf(const CsvRecords& records) {
  std::map<int, std::int64_t> counts;
  for (std::int64_t i = 0; i < std::min(records.size(), kShapeRecords); ++i)
    ++counts[records.width(i)];
  Shape shape;
  for (const auto& [width, count] : counts) {
    if (count >= shape.records) shape = {width, count};
  }
  return shape;
}

// The candidates that split most records alike, best first.
std::vector<char> LikelyDelimiters(std::string_view text, Pool* pool) {
  text = text.substr(
      0, std::max<std::size_t>(kShapeBytes, 4 * std::min(text.find_first_of("\r\n"), text.size())));
  std::vector<std::pair<Shape, char>> candidates;
  for (const char delimiter : {'\t', ';', '|', ','}) {
    const Shape shape = ShapeOf(CsvRecords(text, CsvMarks(text, delimiter, pool), delimiter, pool));
    if (shape.width > 1) candidates.emplace_back(shape, delimiter);
  }
  std::ranges::stable_sort(candidates, std::greater(), [](const auto& entry) {
    return std::pair(entry.first.records, entry.first.width);
  });
  std::vector<char> delimiters;
  for (const auto& [shape, delimiter] : candidates) delimiters.push_back(delimiter);
  return delimiters;
}

class Sniffer {
 public:
  Sniffer(const TextBlock& block, const CsvOptions& options, char delimiter, Pool* pool)
      : block_(block),
        options_(options),
        marks_(block.view(), delimiter, pool),
        records_(block.view(), marks_, delimiter, pool),
        typer_(options, delimiter),
        layout_{.delimiter = delimiter} {}

  // Whether, after any title, the first record is as wide as most.
  bool FindsATable() {
    return records_.size() == 0 || records_.width(FindHeader()) == ShapeOf(records_).width;
  }

  StatusOr<CsvLayout> Run() && {
    if (records_.size() == 0) return std::move(layout_);
    const std::int64_t header = FindHeader();
    const int width = records_.width(header);
    if (width > kMaxColumns)
      return absl::ResourceExhaustedError(
          absl::StrCat("the file has more than the limit of ", kMaxColumns, " columns"));
    const bool named = options_.header.value_or(true);
    const CsvRows data = RowsFrom(named ? header + 1 : header, records_.size());
    layout_.columns = typer_.Infer(data, width);
    if (!options_.header && LooksLikeData(header, layout_.columns)) {
      return block_.Error(records_.offset(header),
                          "the first row looks like data rather than names; say header => false, "
                          "or header => true");
    }
    layout_.data_offset = data.count == 0 ? marks_.EndOfLastRecord() : records_.offset(data.first);
    NameColumns(named ? std::optional(header) : std::nullopt);
    TANDEM_RETURN_IF_ERROR(CheckWidths(layout_, data));
    return std::move(layout_);
  }

 private:
  CsvRows RowsFrom(std::int64_t first, std::int64_t most) const {
    return {block_, records_, first, std::min(most, records_.size() - first)};
  }

  int FilledCells(std::int64_t record) const {
    int filled = 0;
    for (int field = 0; field < records_.width(record); ++field)
      filled += static_cast<int>(!CellText(records_, record, field).empty());
    return filled;
  }

  bool HasBlankLineBefore(std::int64_t record) const {
    const std::string_view last = records_.Raw(record - 1, records_.width(record - 1) - 1);
    return CountLineBreaks({last.end(), block_.text.data() + records_.offset(record)}) > 1;
  }

  // Names above a column of numbers or dates are the surest sign of a header.
  bool NamesTypedColumns(std::int64_t record) const {
    const std::vector<CsvColumn> below =
        typer_.Infer(RowsFrom(record + 1, kShapeRecords), records_.width(record));
    int named = 0;
    for (int field = 0; field < std::ssize(below); ++field) {
      if (!IsTyped(below[field])) continue;
      if (typer_.Accepts(below[field], records_.Raw(record, field))) return false;
      named += static_cast<int>(!CellText(records_, record, field).empty());
    }
    return named > 0;
  }

  bool IsAllWords(std::int64_t record) const {
    const std::vector<CsvColumn> cells = typer_.Infer(RowsFrom(record, 1), records_.width(record));
    return std::ranges::none_of(cells, IsTyped) && FilledCells(record) >= 2;
  }

  // The first record, unless there is good reason to take what precedes a later one as a title.
  std::int64_t FindHeader() const {
    const int width = ShapeOf(records_).width;
    if (options_.skip || options_.header == false || width == 1 || width > kMaxColumns) return 0;
    const auto is_title = [&](std::int64_t record) {
      const int filled = FilledCells(record);
      if (records_.width(record) != width) return true;
      // A spreadsheet pads its title to the width of the table.
      if (CellText(records_, record, width - 1).empty() && !CellText(records_, record, 0).empty()) {
        if (filled == 1 || 2 * filled <= width) return true;
      }
      return record + 2 < records_.size() && HasBlankLineBefore(record + 1) &&
             !HasBlankLineBefore(record + 2) && NamesTypedColumns(record + 1);
    };
    std::int64_t header = 0;
    bool plain_titles = true;
    for (; header < std::min(records_.size() - 1, kMaxTitleRecords) && is_title(header); ++header) {
      plain_titles &=
          FilledCells(header) == 1 && (width > 2 || records_.width(header) == width ||
                                       absl::StrContains(CellText(records_, header, 0), ' '));
    }
    if (header == 0 || records_.width(header) != width) return 0;
    return NamesTypedColumns(header) ||
                   (IsAllWords(header) && (plain_titles || HasBlankLineBefore(header)))
               ? header
               : 0;
  }

  bool LooksLikeData(std::int64_t record, const std::vector<CsvColumn>& below) const {
    bool typed = false;
    bool years = true;  // As in a table with a column per year.
    for (int field = 0; field < std::ssize(below); ++field) {
      const std::string cell = CellText(records_, record, field);
      if (!IsTyped(below[field]) || cell.empty()) continue;
      if (!typer_.Accepts(below[field], cell)) return false;
      typed = true;
      years &= cell.size() == 4 && cell >= "1900" && cell <= "2100" &&
               CellText(records_, record + 1, field).size() != 4;
    }
    return typed && !years;
  }

  void NameColumns(std::optional<std::int64_t> header) {
    absl::flat_hash_map<std::string, int> uses;
    const int width = static_cast<int>(layout_.columns.size());
    for (int field = 0; field < width; ++field) {
      CsvColumn& column = layout_.columns[field];
      if (header) {
        column.name = CellText(records_, *header, field);
        const std::string_view raw = records_.Raw(*header, field);
        column.padded = raw.starts_with(' ') || raw.ends_with(' ');
      }
      if (column.name.empty() && (!header || column.type->id() != arrow::Type::NA))
        column.name = absl::StrCat("column", field + 1);
      if (column.name.empty()) continue;
      const std::string wanted = column.name;
      while (uses[column.name]++ > 0) column.name = absl::StrCat(wanted, "_", uses[wanted]++);
    }
  }

  const TextBlock& block_;
  const CsvOptions& options_;
  CsvMarks marks_;
  CsvRecords records_;
  CsvTyper typer_;
  CsvLayout layout_;
};

// Where the text starts after `lines` lines.
std::int64_t OffsetOfLine(std::string_view text, std::int64_t lines) {
  std::size_t offset = 0;
  for (; lines > 0 && offset < text.size(); --lines) {
    offset = std::min(text.find_first_of("\r\n", offset), text.size() - 1);
    offset += text.substr(offset).starts_with("\r\n") ? 2 : 1;
  }
  return static_cast<std::int64_t>(offset);
}

}  // namespace

bool CsvLayout::has_doubts() const {
  return columns.empty() || std::ranges::any_of(columns, [](const CsvColumn& column) {
           return !column.ambiguity.ok() ||
                  (!column.name.empty() && column.type->id() == arrow::Type::NA);
         });
}

StatusOr<CsvLayout> SniffCsv(const TextBlock& sample, const CsvOptions& options, Pool* pool) {
  const std::string_view text = sample.view();
  if (const std::size_t zero = text.substr(0, kKiB).find('\0'); zero != std::string_view::npos) {
    return sample.Error(static_cast<std::int64_t>(zero),
                        "this is not UTF-8 text, as it holds zero bytes; if it is CSV, name its "
                        "encoding, as in encoding => 'utf-16le'");
  }
  std::optional<char> delimiter = options.delimiter;
  std::int64_t start = OffsetOfLine(text, options.skip.value_or(0));
  if (!options.skip && absl::StartsWithIgnoreCase(text, "sep=") &&
      text.find_first_of("\r\n") == 5) {  // Excel's hint.
    delimiter = delimiter.value_or(text[4]);
    start = OffsetOfLine(text, 1);
  }
  TextBlock block{PodVector<char>(pool), 1 + CountLineBreaks(text.substr(0, start))};
  block.text.Append(text.substr(start));
  block.text.reserve(1);
  TANDEM_RETURN_IF_ERROR(block.CheckUtf8());
  if (!delimiter) {
    const std::vector<char> likely = LikelyDelimiters(block.view(), pool);
    const auto fitting = std::ranges::find_if(likely, [&](char candidate) {
      return Sniffer(block, options, candidate, pool).FindsATable();
    });
    // Failing that, one that at least splits the first line gives the most helpful error.
    const std::string_view first_line = block.view().substr(0, block.view().find_first_of("\r\n"));
    const std::size_t any = first_line.find_first_of(
        likely.empty() ? ",;\t" : std::string(likely.begin(), likely.end()));
    delimiter = fitting != likely.end()         ? *fitting
                : any != std::string_view::npos ? first_line[any]
                                                : ',';
  }
  TANDEM_ASSIGN_OR_RETURN(CsvLayout layout, Sniffer(block, options, *delimiter, pool).Run());
  layout.data_offset += start;
  layout.lines_before_data = CountLineBreaks(text.substr(0, layout.data_offset));
  return layout;
}

Status CheckWidths(const CsvLayout& layout, const CsvRows& rows) {
  int needed = static_cast<int>(layout.columns.size());
  while (needed > 0 && layout.columns[needed - 1].name.empty()) --needed;
  std::vector<int> margins;
  for (int field = 0; field < needed; ++field) {
    if (layout.columns[field].name.empty()) margins.push_back(field);
  }
  for (std::int64_t record = rows.first; record < rows.first + rows.count; ++record) {
    const int width = rows.records.width(record);
    if (width == needed && margins.empty()) continue;
    const auto is_filled = [&](int field) {
      return !CellText(rows.records, record, field).empty();
    };
    if (width < needed || std::ranges::any_of(std::views::iota(needed, width), is_filled)) {
      return rows.block.Error(
          rows.records.offset(record),
          absl::StrCat("the row has ", width, " field(s) but the header has ", needed,
                       "; mend or quote the row, or if the layout was misjudged set delimiter => "
                       "or skip =>"));
    }
    if (std::ranges::any_of(margins, is_filled)) {
      return rows.block.Error(rows.records.offset(record),
                              "a column with no name holds a value; name it, or infer from more, "
                              "with sample => '256MiB'");
    }
  }
  return absl::OkStatus();
}

}  // namespace tandem::acero_lite
