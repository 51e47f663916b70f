#include "tandem/acero_lite/formats/text/csv_columns.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"

#include "tandem/acero_lite/expr/operators.h"
#include "tandem/acero_lite/expr/type_names.h"

namespace tandem::acero_lite {
namespace {

using arrow::Type;

std::string_view Trim(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  return text;
}

}  // namespace

bool CsvTyper::IsListedNull(std::string_view text) const {
  return options_.nulls && std::ranges::find(*options_.nulls, text) != options_.nulls->end();
}

std::optional<std::string_view> CsvTyper::ValueOf(std::string_view raw,
                                                  std::string& scratch) const {
  constexpr std::array<std::string_view, 8> kUsualNulls = {"NA",   "N/A",  "n/a",  "#N/A",
                                                           "NULL", "null", "None", "\\N"};
  const std::string_view text = Trim(Unquote(raw, scratch).text);
  if (text.empty() || IsListedNull(text)) return std::nullopt;
  if (!options_.nulls && !absl::ascii_isdigit(text[0]) &&
      std::ranges::find(kUsualNulls, text) != kUsualNulls.end())
    return std::nullopt;
  return text;
}

std::optional<DateTime> CsvTyper::ParseDate(const CsvColumn& column, std::string_view text) const {
  return column.uses_date_format ? ParseDateTime(text, options_.date_format)
                                 : ParseDateTime(text, column.date_order);
}

bool CsvTyper::Accepts(const CsvColumn& column, std::string_view raw) const {
  std::string field_scratch;
  std::string number_scratch;
  const std::optional<std::string_view> text = ValueOf(raw, field_scratch);
  bool boolean = false;
  double number = 0;
  if (!text) return false;
  if (column.type->id() == Type::BOOL) return ParseBoolean(*text, boolean);
  if (IsPointInTime(*column.type)) return ParseDate(column, *text).has_value();
  return !IsNumber(*column.type) ||
         ParseDouble(Normalize(*text, column.number, number_scratch).value_or(""), number);
}

class CsvTyper::Conversion {
 public:
  Conversion(const CsvTyper& typer, const CsvColumn& column, int field, const CsvRows& rows,
             Selection selection, Pool* pool)
      : typer_(typer),
        column_(column),
        field_(field),
        rows_(rows),
        selection_(selection),
        pool_(pool) {}

  StatusOr<ArrayPtr> Run() {
    switch (column_.type->id()) {
      case Type::STRING:
      case Type::BINARY:
        return Texts();
      case Type::NA:
        TANDEM_RETURN_IF_ERROR(Values<char>([](std::string_view, char&) { return false; }));
        return arrow::ArrayData::Make(arrow::null(), count_, {nullptr}, count_);
      case Type::BOOL:
        return Booleans();
      case Type::INT64:
        return Numbers<std::int64_t>(ParseInteger);
      case Type::DOUBLE:
        return Numbers<double>(ParseDouble);
      case Type::DATE32:
        return Dates();
      case Type::TIMESTAMP:
        if (ZoneOf(*column_.type).empty() || ZoneOf(*column_.type) == "UTC") return Timestamps();
        return ByCast();
      default:
        return ByCast();
    }
  }

 private:
  std::int64_t Record(std::int64_t row) const {
    return rows_.first + (selection_ == nullptr ? row : (*selection_)[row]);
  }
  std::string_view Raw(std::int64_t row) const { return rows_.records.Raw(Record(row), field_); }

  void MarkNull(std::int64_t row) {
    if (valid_.empty()) valid_.resize((count_ + 7) / 8, 0xFF);
    valid_[row / 8] &= ~(1U << (row % 8));
  }
  BufferPtr TakeValidity() { return valid_.empty() ? nullptr : std::move(valid_).Finish(); }

  Status Mismatch(std::int64_t row) const {
    constexpr std::size_t kShownBytes = 60;
    const std::string expected = column_.type->id() == Type::NA
                                     ? "is empty at the start of the file"
                                     : absl::StrCat("is ", TypeName(*column_.type));
    return rows_.block.Error(
        rows_.records.offset(Record(row)),
        absl::StrCat("column '", column_.name, "' ", expected, ", but here holds '",
                     Raw(row).substr(0, kShownBytes), "'; set its type, as in csv(..., types => {",
                     column_.name, ": 'VARCHAR'}), or infer from more, with sample => '256MiB'"));
  }

  template <class T, class Parse>
  StatusOr<PodVector<T>> Values(Parse parse) {
    PodVector<T> values(pool_, count_);
    for (std::int64_t row = 0; row < count_; ++row) {
      const std::string_view raw = Raw(row);
      // Most fields are bare values, which need no look for quotes, spaces or nulls.
      if (!raw.empty() && absl::ascii_isdigit(raw[0]) && !typer_.options_.nulls &&
          parse(raw, values[row]))
        continue;
      const std::optional<std::string_view> text = typer_.ValueOf(raw, field_scratch_);
      if (!text) {
        values[row] = {};
        MarkNull(row);
      } else if (!parse(*text, values[row])) {
        return Mismatch(row);
      }
    }
    return values;
  }

  template <class T, class Parse>
  StatusOr<ArrayPtr> Flat(Parse parse) {
    TANDEM_ASSIGN_OR_RETURN(PodVector<T> values, Values<T>(parse));
    return MakeFlat(column_.type, std::move(values), TakeValidity());
  }

  template <class T>
  StatusOr<ArrayPtr> Numbers(bool (&parse)(std::string_view, T&)) {
    return Flat<T>([&](std::string_view text, T& value) {
      if (column_.number.decimal != '.' || column_.number.grouping != '\0')
        text = Normalize(text, column_.number, number_scratch_).value_or("");
      // A code that turns up late must not quietly lose its zeros.
      const bool suspect =
          !column_.declared && text.size() > 1 && (text[0] < '1' || text.size() > 18);
      const bool lossy = std::is_same_v<T, double> && text.size() > 15 && !column_.declared &&
                         LosesDigitsAsDouble(text);
      return parse(text, value) && !lossy && !(suspect && LooksLikeACode(text));
    });
  }

  StatusOr<ArrayPtr> Booleans() {
    const auto parse = [](std::string_view text, bool& value) {
      if (text != "0" && text != "1") return ParseBoolean(text, value);
      value = text == "1";
      return true;
    };
    TANDEM_ASSIGN_OR_RETURN(const PodVector<bool> values, Values<bool>(parse));
    return arrow::ArrayData::Make(
        arrow::boolean(), count_,
        {TakeValidity(), MakeBitmap(count_, pool_, [&](std::int64_t row) { return values[row]; })});
  }

  StatusOr<ArrayPtr> Dates() {
    return Flat<std::int32_t>([&](std::string_view text, std::int32_t& days) {
      const std::optional<DateTime> value = typer_.ParseDate(column_, text);
      if (!value || value->nanos != 0 || value->has_short_year) return false;
      days = static_cast<std::int32_t>(value->days);
      return days == value->days;
    });
  }

  StatusOr<ArrayPtr> Timestamps() {
    const auto unit = static_cast<const arrow::TimestampType&>(*column_.type).unit();
    const auto nanos_per_tick =
        static_cast<std::int64_t>(PowerOfTen(9 - 3 * static_cast<int>(unit)));
    const bool zoned = !ZoneOf(*column_.type).empty();
    return Flat<std::int64_t>([&](std::string_view text, std::int64_t& ticks) {
      const std::optional<DateTime> value = typer_.ParseDate(column_, text);
      if (!value || value->has_short_year || value->nanos % nanos_per_tick != 0) return false;
      if (value->has_offset != zoned && !(zoned && column_.declared)) return false;
      const Int128 wide = Int128{value->days} * (86'400'000'000'000 / nanos_per_tick) +
                          value->nanos / nanos_per_tick;
      ticks = static_cast<std::int64_t>(wide);
      return ticks == wide;
    });
  }

  // An empty field is null, and a quoted one the empty string.
  StatusOr<ArrayPtr> Texts() {
    StringsBuilder builder(pool_);
    const char* const end_of_text = rows_.block.text.end();
    for (std::int64_t row = 0; row < count_; ++row) {
      auto [text, quoted] = Unquote(Raw(row), field_scratch_);
      if (!quoted && column_.padded) text = Trim(text);
      if (!quoted && (text.empty() || typer_.IsListedNull(text))) {
        MarkNull(row);
      } else if (const std::int64_t length = std::ssize(text); length > 0) {
        CopyBytes(builder.chars().Extend(length), text.data(), length,
                  text.data() == field_scratch_.data() ? 0 : end_of_text - text.data());
      }
      builder.EndValue();
    }
    return std::move(builder).Finish(column_.type, TakeValidity());
  }

  // The types that are only ever declared, as CAST reads them.
  StatusOr<ArrayPtr> ByCast() {
    StringsBuilder builder(pool_);
    for (std::int64_t row = 0; row < count_; ++row) {
      const std::optional<std::string_view> text = typer_.ValueOf(Raw(row), field_scratch_);
      if (!text) MarkNull(row);
      builder.Append(!text ? "" : Normalize(*text, column_.number, number_scratch_).value_or("?"));
    }
    TANDEM_ASSIGN_OR_RETURN(const ArrayPtr texts,
                            std::move(builder).Finish(arrow::utf8(), TakeValidity()));
    TANDEM_ASSIGN_OR_RETURN(const BoundPtr cast,
                            MakeTryCast(MakeColumnRef(0, arrow::utf8()), column_.type));
    TANDEM_ASSIGN_OR_RETURN(ArrayPtr values, cast->EvaluatePlain({Batch{{texts}, count_},
                                                                  Layout(cast->columns()), pool_}));
    for (std::int64_t row = 0; row < count_; ++row) {
      if (values->IsNull(row) && !texts->IsNull(row)) return Mismatch(row);
    }
    return values;
  }

  const CsvTyper& typer_;
  const CsvColumn& column_;
  const int field_;
  const CsvRows& rows_;
  Selection selection_;
  Pool* const pool_;
  const std::int64_t count_ = selection_ == nullptr ? rows_.count : selection_->size();
  PodVector<std::uint8_t> valid_{pool_};  // Empty until the first null.
  std::string field_scratch_;
  std::string number_scratch_;
};

StatusOr<ArrayPtr> CsvTyper::Convert(const CsvColumn& column, int field, const CsvRows& rows,
                                     Selection selection, Pool* pool) const {
  return Conversion(*this, column, field, rows, selection, pool).Run();
}

}  // namespace tandem::acero_lite
