#include "tandem/acero_lite/sql/tokens.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "arrow/util/utf8.h"

namespace tandem::acero_lite {
namespace {

using Kind = Token::Kind;

constexpr std::array<std::string_view, 9> kLongSymbols = {"|>", "||", "<=", ">=", "<>",
                                                          "!=", "=>", "::", "=="};

// Only those that could otherwise be taken for a column, or for an alias without AS.
constexpr std::array<std::string_view, 25> kReserved = {
    "and",  "as",   "asc",   "at",     "between", "by",    "case", "desc", "distinct",
    "else", "from", "group", "ilike",  "in",      "is",    "like", "not",  "nulls",
    "on",   "or",   "order", "select", "then",    "using", "when"};

bool IsWordByte(char byte) {
  return absl::ascii_isalnum(byte) || byte == '_' || !absl::ascii_isascii(byte);
}

std::size_t NumberLength(std::string_view text) {
  const auto digits_from = [&](std::size_t at) {
    return std::min(text.find_first_not_of("0123456789", at), text.size());
  };
  std::size_t end = digits_from(0);
  if (text.substr(end).starts_with('.')) end = digits_from(end + 1);
  if (absl::StartsWithIgnoreCase(text.substr(end), "e")) {
    const std::size_t exponent =
        end +
        (text.substr(end + 1).starts_with('-') || text.substr(end + 1).starts_with('+') ? 2 : 1);
    if (digits_from(exponent) > exponent) end = digits_from(exponent);
  }
  return end;
}

// Returns the length with the quotes, or zero if they are never closed. A doubled quote is one
// quote.
std::size_t ReadQuoted(std::string_view text, std::string& value) {
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i] == text[0]) {
      ++i;
      if (i == text.size() || text[i] != text[0]) return i;
    }
    value += text[i];
  }
  return 0;
}

}  // namespace

StatusOr<Tokens> Tokens::Read(std::string_view whole) {
  if (whole.size() > kMaxPipelineBytes)
    return UsageError("the pipeline is longer than the limit of 1 MiB");
  absl::ConsumePrefix(&whole, "\xEF\xBB\xBF");
  arrow::util::InitializeUTF8();
  if (!arrow::util::ValidateUTF8(whole)) return UsageError("the pipeline is not UTF-8 text");
  Tokens tokens;
  tokens.text_ = std::make_shared<std::string>(whole);
  for (std::string_view rest = whole; !(rest = absl::StripLeadingAsciiWhitespace(rest)).empty();) {
    const SourcePosition here{tokens.text_, whole.size() - rest.size()};
    if (rest.starts_with("--") || rest.starts_with("/*")) {
      const std::string_view closing = rest[0] == '-' ? "\n" : "*/";
      const std::size_t end = rest.find(closing, 2);
      if (end == std::string_view::npos && rest[0] == '/')
        return here.Error("the comment is never closed");
      rest.remove_prefix(end == std::string_view::npos ? rest.size() : end + closing.size());
      continue;
    }
    Token token{Kind::kSymbol, "", here.offset};
    std::size_t length =
        rest.starts_with("//") || std::ranges::count(kLongSymbols, rest.substr(0, 2)) > 0 ? 2 : 1;
    if (rest[0] == '\'' || rest[0] == '"' || rest[0] == '`') {
      token.kind = rest[0] == '\'' ? Kind::kString : Kind::kQuotedName;
      length = ReadQuoted(rest, token.text);
      if (length == 0) return here.Error("the quote is never closed");
    } else {
      if (absl::ascii_isdigit(rest[0]) ||
          (rest[0] == '.' && rest.size() > 1 && absl::ascii_isdigit(rest[1]))) {
        token.kind = Kind::kNumber;
        length = NumberLength(rest);
        if (length < rest.size() && IsWordByte(rest[length]))
          return here.Error("a name that starts with a digit needs double quotes");
      } else if (IsWordByte(rest[0]) || rest[0] == '$') {
        token.kind = rest[0] == '$' ? Kind::kParameter : Kind::kWord;
        length = std::find_if_not(rest.begin() + 1, rest.end(), IsWordByte) - rest.begin();
      }
      token.text = absl::StripPrefix(rest.substr(0, length), "$");
    }
    tokens.tokens_.push_back(std::move(token));
    rest.remove_prefix(length);
  }
  tokens.tokens_.push_back({Kind::kEnd, "", absl::StripTrailingAsciiWhitespace(whole).size()});
  return tokens;
}

bool Tokens::Sees(std::string_view words, std::size_t ahead) const {
  for (const std::string_view word : absl::StrSplit(words, ' ')) {
    const Token& token = Peek(ahead++);
    if ((token.kind != Kind::kWord && token.kind != Kind::kSymbol) ||
        !absl::EqualsIgnoreCase(token.text, word))
      return false;
  }
  return true;
}

bool Tokens::TryTake(std::string_view words) {
  if (!Sees(words)) return false;
  next_ += 1 + std::ranges::count(words, ' ');
  return true;
}

Status Tokens::Expect(std::string_view words) {
  return TryTake(words) ? absl::OkStatus() : Unexpected(absl::StrCat("'", words, "'"));
}

bool Tokens::SeesName() const {
  const Token& token = Peek();
  return token.kind == Kind::kQuotedName ||
         (token.kind == Kind::kWord &&
          std::ranges::count(kReserved, absl::AsciiStrToLower(token.text)) == 0);
}

StatusOr<std::string> Tokens::TakeName(std::string_view what) {
  if (!SeesName()) return Unexpected(what);
  return Take().text;
}

Status Tokens::Unexpected(std::string_view what) const {
  const Token& token = Peek();
  const std::string found = token.kind == Kind::kEnd      ? "the end"
                            : token.kind == Kind::kString ? "a string"
                                                          : absl::StrCat("'", token.text, "'");
  return position().Error(absl::StrCat("syntax error: expected ", what, ", but found ", found));
}

StatusOr<std::shared_ptr<void>> Tokens::Nest() {
  if (depth_ == kMaxNesting)
    return position().Error(
        absl::StrCat("the pipeline nests more than the limit of ", kMaxNesting, " deep"));
  ++depth_;
  return std::shared_ptr<void>(this, [this](void*) { --depth_; });
}

}  // namespace tandem::acero_lite
