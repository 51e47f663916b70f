#include <algorithm>
#include <ranges>

#include "absl/strings/ascii.h"

#include "tandem/acero_lite/formats/text/csv_columns.h"

namespace tandem::acero_lite {

// One column's sample. Each reading is tried on all of its values, and the first to fit them wins.
class CsvTyper::Inference {
 public:
  Inference(const CsvTyper& typer, const CsvRows& rows, int field)
      : typer_(typer), rows_(rows), field_(field) {}

  // `decimal` is the mark that the rest of the file is known to use, if any.
  CsvColumn Infer(std::optional<char> decimal) {
    CsvColumn column;
    bool ignored = false;
    if (All([](std::string_view) { return false; })) {
      // Only nulls, though NA and its like are as likely to be text.
      const auto is_empty = [&](std::int64_t row) { return !HasText(row); };
      if (std::ranges::all_of(std::views::iota(std::int64_t{0}, rows_.count), is_empty))
        return column;
    } else if (All([&](std::string_view text) { return ParseBoolean(text, ignored); })) {
      column.type = arrow::boolean();
      return column;
    } else if ((!typer_.options_.date_format.empty() && TryDates(column, true)) ||
               TryNumbers(column, decimal) || TryDates(column, false)) {
      return column;
    }
    return {.type = arrow::utf8()};
  }

 private:
  bool HasText(std::int64_t row) {
    return !absl::StripAsciiWhitespace(
                Unquote(rows_.records.Raw(rows_.first + row, field_), field_scratch_).text)
                .empty();
  }

  // Whether `test` holds for every value. If not, `row_` is the first that fails.
  template <class Test>
  bool All(Test test) {
    for (row_ = rows_.first; row_ < rows_.first + rows_.count; ++row_) {
      const std::optional<std::string_view> text =
          typer_.ValueOf(rows_.records.Raw(row_, field_), field_scratch_);
      if (text && !test(*text)) return false;
    }
    return true;
  }

  Status Ambiguous(std::string_view why) {
    return rows_.block.Error(
        rows_.records.offset(row_),
        absl::StrCat("'", *typer_.ValueOf(rows_.records.Raw(row_, field_), field_scratch_), "' ",
                     why));
  }

  // Null if some value is not a number in this spelling.
  TypePtr NumberType(NumberSpelling spelling) {
    bool integers = true;
    bool lossy = false;
    const bool numbers = All([&](std::string_view text) {
      const std::optional<std::string_view> plain = Normalize(text, spelling, number_scratch_);
      if (!plain || LooksLikeACode(*plain)) return false;
      std::int64_t integer = 0;
      double real = 0;
      integers = integers && ParseInteger(*plain, integer);
      lossy |= LosesDigitsAsDouble(*plain);
      return integers || ParseDouble(*plain, real);
    });
    return !numbers || (lossy && !integers) ? nullptr
           : integers                       ? arrow::int64()
                                            : arrow::float64();
  }

  // The first spelling with this decimal mark that fits.
  std::optional<CsvColumn> NumbersWith(char decimal) {
    for (const char grouping : {'\0', decimal == '.' ? ',' : '.', ' ', '\''}) {
      const NumberSpelling spelling{decimal, grouping};
      TypePtr type = NumberType(spelling);
      // Whole numbers with spaces in them are more often telephone numbers, where no mark is known.
      if (type != nullptr &&
          (grouping != ' ' || type->id() == arrow::Type::DOUBLE || typer_.delimiter_ == ';')) {
        return CsvColumn{.type = std::move(type), .number = spelling};
      }
    }
    return std::nullopt;
  }

  bool TryNumbers(CsvColumn& column, std::optional<char> decimal) {
    const std::optional<char> given = typer_.options_.decimal;
    if (given) decimal = given;
    std::optional<CsvColumn> reading = NumbersWith(decimal.value_or('.'));
    if (!reading && !given) {
      reading = NumbersWith(decimal == ',' ? '.' : ',');
      if (reading && !decimal && typer_.delimiter_ == ',' && reading->number.grouping == '\0') {
        Mark(
            *reading, ',',
            "may be a number or a list; say decimal => ',', or make the column VARCHAR with types");
      } else if (reading && decimal == '.' && typer_.delimiter_ == ',') {
        return false;  // A list, since the file's numbers have points.
      }
    } else if (reading && !decimal && reading->number.grouping == ',') {
      if (std::optional<CsvColumn> rival = NumbersWith(',')) {
        if (typer_.delimiter_ == ';') {
          reading = rival;
        } else {
          Mark(*reading, ',',
               "may have a decimal comma or a thousands separator; say decimal => ',' or "
               "decimal => '.'");
        }
      }
    }
    if (reading && !decimal && typer_.delimiter_ == ';' &&
        reading->type->id() == arrow::Type::DOUBLE && reading->number.decimal == '.' &&
        NumbersWith(',')) {
      Mark(*reading, '.',
           "may have a decimal point or a thousands separator; say decimal => '.' or decimal => "
           "','");
    }
    if (reading) column = *reading;
    return reading.has_value();
  }

  // Blames the first value that holds `mark`.
  void Mark(CsvColumn& column, char mark, std::string_view why) {
    All([mark](std::string_view text) { return text.find(mark) == std::string_view::npos; });
    column.ambiguity = Ambiguous(why);
  }

  TypePtr DateType(const CsvColumn& column) {
    bool times = false;
    bool nanos = false;
    std::optional<bool> offsets;
    const bool dates = All([&](std::string_view text) {
      const std::optional<DateTime> value = typer_.ParseDate(column, text);
      if (!value || offsets.value_or(value->has_offset) != value->has_offset) return false;
      offsets = value->has_offset;
      times |= value->has_time;
      nanos |= value->nanos % 1000 != 0;
      return true;
    });
    if (!dates || !times) return dates ? arrow::date32() : nullptr;
    return arrow::timestamp(nanos ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO,
                            offsets == true ? "UTC" : "");
  }

  bool TryDates(CsvColumn& column, bool by_format) {
    CsvColumn reading{.uses_date_format = by_format};
    for (const DateOrder order :
         {DateOrder::kYearFirst, DateOrder::kDayFirst, DateOrder::kMonthFirst}) {
      reading.date_order = order;
      reading.type = DateType(reading);
      if (reading.type != nullptr || by_format) break;
    }
    if (reading.type == nullptr) return false;
    column = reading;
    if (!All([&](std::string_view text) {
          return !typer_.ParseDate(column, text)->has_short_year;
        })) {
      column.ambiguity =
          Ambiguous("has a two-digit year; give its spelling, as in date_format => '%d/%m/%y'");
    } else if (reading.date_order == DateOrder::kDayFirst &&
               DateType({.date_order = DateOrder::kMonthFirst}) != nullptr) {
      // Even 04/04 is no evidence of how the rest of the file spells its dates.
      All([](std::string_view text) {
        return ParseDateTime(text, DateOrder::kYearFirst).has_value();
      });
      column.ambiguity = Ambiguous(
          "may have the day or the month first; say date_format => '%d/%m/%Y' or '%m/%d/%Y'");
    }
    return true;
  }

  const CsvTyper& typer_;
  const CsvRows& rows_;
  int field_;
  std::int64_t row_ = 0;
  std::string field_scratch_;
  std::string number_scratch_;
};

std::vector<CsvColumn> CsvTyper::Infer(const CsvRows& rows, int width) const {
  std::vector<CsvColumn> columns;
  for (int field = 0; field < width; ++field)
    columns.push_back(Inference(*this, rows, field).Infer(std::nullopt));

  // One program wrote the whole file, so a column that leaves no doubt settles those that do.
  const auto has = [&](char mark) {
    return std::ranges::any_of(columns, [&](const CsvColumn& column) {
      return column.type->id() == arrow::Type::DOUBLE && column.number.decimal == mark &&
             column.ambiguity.ok();
    });
  };
  const std::optional<char> decimal = has(',')   ? std::optional(',')
                                      : has('.') ? std::optional('.')
                                                 : std::nullopt;
  for (int field = 0; decimal && field < width; ++field) {
    const CsvColumn& column = columns[field];
    const bool is_number =
        column.type->id() == arrow::Type::DOUBLE || column.type->id() == arrow::Type::INT64;
    if (is_number && (column.number.decimal != *decimal || !column.ambiguity.ok()))
      columns[field] = Inference(*this, rows, field).Infer(decimal);
  }
  return columns;
}

}  // namespace tandem::acero_lite
