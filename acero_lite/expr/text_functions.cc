// SQL's functions of text.

#include <algorithm>
#include <limits>

#include "arrow/compute/api_scalar.h"
#include "arrow/scalar.h"

#include "tandem/acero_lite/data/utf8.h"
#include "tandem/acero_lite/expr/function_table.h"
#include "tandem/acero_lite/expr/type_names.h"

namespace tandem::acero_lite {
namespace {

namespace cp = arrow::compute;
using arrow::Type;

Bound Text(const std::string& text) {
  return MakeConstant(std::make_shared<arrow::StringScalar>(text));
}

Status CheckIsText(const BoundPtr& value) {
  if (value->type()->id() == Type::STRING) return absl::OkStatus();
  return UsageError("it takes text, not ", TypeName(*value->type()));
}

template <class Options>
Function KernelWithText(const std::string& name) {
  return WithText([=](BoundPtr value, const std::string& text) {
    return MakeKernelCall(name, {std::move(value)}, std::make_shared<Options>(text));
  });
}

Bound Replace(Args args) {
  TANDEM_ASSIGN_OR_RETURN(const std::string piece, ConstantText(args[1]));
  TANDEM_ASSIGN_OR_RETURN(const std::string replacement, ConstantText(args[2]));
  if (piece.empty()) return args[0];
  return MakeKernelCall("replace_substring", {args[0]},
                        std::make_shared<cp::ReplaceSubstringOptions>(piece, replacement));
}

// A last argument 'g' also asks for every match.
Function RegexReplace(bool every_match) {
  return {3, every_match ? 3U : 4U, [=](Args args) -> Bound {
            TANDEM_ASSIGN_OR_RETURN(const std::string pattern, ConstantText(args[1]));
            TANDEM_ASSIGN_OR_RETURN(const std::string replacement, ConstantText(args[2]));
            if (args.size() == 4 && ConstantText(args[3]).value_or("") != "g")
              return UsageError("the only flag is 'g'");
            return MakeRegexReplace(args[0], pattern, replacement, every_match || args.size() == 4);
          }};
}

Function Trim(const char* name) {
  return {1, 2, [=](Args args) -> Bound {
            TANDEM_ASSIGN_OR_RETURN(const std::string characters,
                                    args.size() == 2 ? ConstantText(args[1]) : " ");
            return MakeKernelCall(name, {args[0]}, std::make_shared<cp::TrimOptions>(characters),
                                  {});
          }};
}

Function Pad(const char* name) {
  return {2, 3, [=](Args args) -> Bound {
            constexpr std::int64_t kMaxWidth = 65'536;
            TANDEM_ASSIGN_OR_RETURN(const std::int64_t width, ConstantInteger(args[1]));
            TANDEM_ASSIGN_OR_RETURN(const std::string padding,
                                    args.size() == 3 ? ConstantText(args[2]) : " ");
            if (width < 0 || width > kMaxWidth)
              return UsageError("the width must be from 0 to ", kMaxWidth);
            return MakeKernelCall(name, {args[0]},
                                  std::make_shared<cp::PadOptions>(width, padding));
          }};
}

Function Concat(cp::JoinOptions::NullHandlingBehavior nulls) {
  return {1, Function::kAny, [=](Args args) -> Bound {
            TANDEM_RETURN_IF_ERROR(CastAll(args, arrow::utf8()));
            TANDEM_ASSIGN_OR_RETURN(args.emplace_back(), Text(""));  // The separator.
            return MakeKernelCall("binary_join_element_wise", std::move(args),
                                  std::make_shared<cp::JoinOptions>(nulls), {});
          }};
}

Bound Slice(BoundPtr text, std::int64_t start, std::int64_t stop) {
  return MakeKernelCall("utf8_slice_codeunits", {std::move(text)},
                        std::make_shared<cp::SliceOptions>(start, stop), {});
}

constexpr std::int64_t kEndOfText = std::numeric_limits<std::int32_t>::max();

StatusOr<std::int64_t> TextIndex(const BoundPtr& value) {
  TANDEM_ASSIGN_OR_RETURN(const std::int64_t index, ConstantInteger(value));
  return std::clamp(index, -kEndOfText, kEndOfText);
}

// Characters count from 1, or backwards from -1.
Bound Substring(Args args) {
  TANDEM_ASSIGN_OR_RETURN(const std::int64_t from, TextIndex(args[1]));
  TANDEM_ASSIGN_OR_RETURN(const std::int64_t length,
                          args.size() == 3 ? TextIndex(args[2]) : kEndOfText);
  if (length < 0) return UsageError("the length must not be negative");
  if (from < 0) return Slice(args[0], from, from + length < 0 ? from + length : kEndOfText);
  return Slice(args[0], std::max<std::int64_t>(from - 1, 0),
               std::max<std::int64_t>(from - 1 + length, 0));
}

Bound Left(Args args) {
  TANDEM_ASSIGN_OR_RETURN(const std::int64_t count, TextIndex(args[1]));
  return Slice(args[0], 0, count);
}

Bound Right(Args args) {
  TANDEM_ASSIGN_OR_RETURN(const std::int64_t count, TextIndex(args[1]));
  return Slice(args[0], -count, count == 0 ? 0 : kEndOfText);
}

Bound Length(Args args) {
  const Type::type id = args[0]->type()->id();
  const char* kernel = id == Type::STRING        ? "utf8_length"
                       : arrow::is_list_like(id) ? "list_value_length"
                                                 : "binary_length";
  TANDEM_ASSIGN_OR_RETURN(BoundPtr length, MakeKernelCall(kernel, std::move(args), nullptr, {}));
  return MakeCast(std::move(length), arrow::int64());
}

// Unlike Arrow's, SQL's padding also cuts longer text to the width.
Function PadOrCut(const char* name) {
  return {2, 3, [=](Args args) -> Bound {
            TANDEM_ASSIGN_OR_RETURN(BoundPtr padded, Pad(name).make(args));
            return Left({std::move(padded), args[1]});
          }};
}

// Counts characters from 1, and gives 0 if there is no match.
Bound FindCharacter(BoundPtr text, const std::string& piece) {
  TANDEM_RETURN_IF_ERROR(CheckIsText(text));
  const auto find = [piece](const std::vector<ArrayPtr>& args,
                            const Rows& rows) -> StatusOr<ArrayPtr> {
    const Strings texts(*args[0]);
    PodVector<std::int64_t> places(rows.pool, rows.size());
    for (std::int64_t row = 0; row < rows.size(); ++row) {
      const std::size_t found = FindPiece(texts[row], piece);
      places[row] =
          found == std::string_view::npos ? 0 : 1 + CountCharacters(texts[row].substr(0, found));
    }
    return MakeFlat(arrow::int64(), std::move(places), ValidityBitmap(*args[0], rows.pool));
  };
  return MakeArrayCall(arrow::int64(), {std::move(text)}, {}, find);
}

// Parts count from 1, or backwards from -1. One that is not there is empty.
std::string_view NthPart(std::string_view text, std::string_view separator, std::int64_t number) {
  if (number < 0) {
    std::string_view rest = text;
    for (std::size_t end = 0; (end = FindPiece(rest, separator)) != std::string_view::npos;
         ++number)
      rest.remove_prefix(end + separator.size());
    number += 2;
  }
  for (; number > 0; --number) {
    const std::size_t end = FindPiece(text, separator);
    if (number == 1) return text.substr(0, end);
    if (end == std::string_view::npos) break;
    text.remove_prefix(end + separator.size());
  }
  return "";
}

Bound SplitPart(Args args) {
  TANDEM_RETURN_IF_ERROR(CheckIsText(args[0]));
  TANDEM_ASSIGN_OR_RETURN(const std::string separator, ConstantText(args[1]));
  TANDEM_ASSIGN_OR_RETURN(const std::int64_t number, TextIndex(args[2]));
  if (separator.empty()) return UsageError("the separator must not be empty");
  if (number == 0) return UsageError("parts count from 1, or backwards from -1");
  const auto split = [separator, number](const std::vector<ArrayPtr>& arrays,
                                         const Rows& rows) -> StatusOr<ArrayPtr> {
    const Strings texts(*arrays[0]);
    StringsBuilder parts(rows.pool);
    for (std::int64_t row = 0; row < rows.size(); ++row)
      parts.Append(NthPart(texts[row], separator, number));
    return std::move(parts).Finish(arrow::utf8(), ValidityBitmap(*arrays[0], rows.pool));
  };
  return MakeArrayCall(arrow::utf8(), {args[0]}, {}, split);
}

}  // namespace

FunctionTable TextFunctions() {
  FunctionTable functions = {
      {"||", Concat(cp::JoinOptions::EMIT_NULL)},
      {"lower", Kernel("utf8_lower")},
      {"upper", Kernel("utf8_upper")},
      {"reverse", Kernel("utf8_reverse")},
      {"length", {1, 1, Length}},
      {"substring", {2, 3, Substring}},
      {"left", {2, 2, Left}},
      {"right", {2, 2, Right}},
      {"concat", Concat(cp::JoinOptions::REPLACE)},
      {"trim", Trim("utf8_trim")},
      {"ltrim", Trim("utf8_ltrim")},
      {"rtrim", Trim("utf8_rtrim")},
      {"lpad", PadOrCut("utf8_lpad")},
      {"rpad", PadOrCut("utf8_rpad")},
      {"strpos", WithText(FindCharacter)},
      {"split_part", {3, 3, SplitPart}},
      {"utf8_lpad", Pad("utf8_lpad")},
      {"utf8_rpad", Pad("utf8_rpad")},
      {"utf8_center", Pad("utf8_center")},
      {"replace", {3, 3, Replace}},
      {"regexp_replace", RegexReplace(/*every_match=*/false)},
      {"replace_substring_regex", RegexReplace(/*every_match=*/true)},
      {"match_substring", WithText(MakeContains)},
      {"like", WithText(MakeLike)},
      {"ilike", WithText([](BoundPtr value, const std::string& pattern) {
         return MakeKernelCall(
             "match_like", {std::move(value)},
             std::make_shared<cp::MatchSubstringOptions>(pattern, /*ignore_case=*/true), {});
       })},
      {"split_pattern", KernelWithText<cp::SplitPatternOptions>("split_pattern")},
      {"split_pattern_regex", KernelWithText<cp::SplitPatternOptions>("split_pattern_regex")},
      {"extract_regex", KernelWithText<cp::ExtractRegexOptions>("extract_regex")},
  };
  for (const char* name : {"starts_with", "ends_with", "match_substring_regex", "count_substring",
                           "count_substring_regex", "find_substring", "find_substring_regex"}) {
    functions.emplace(name, KernelWithText<cp::MatchSubstringOptions>(name));
  }
  return functions;
}

}  // namespace tandem::acero_lite
