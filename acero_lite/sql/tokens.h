// A pipeline's text as tokens, and the small steps that its parsers take through them.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/acero_lite/data/status.h"
#include "tandem/acero_lite/expr/expr.h"

namespace tandem::acero_lite {

inline constexpr std::size_t kMaxPipelineBytes = std::size_t{1} << 20;
inline constexpr int kMaxNesting = 100;

struct Token {
  enum class Kind { kWord, kQuotedName, kString, kNumber, kParameter, kSymbol, kEnd };

  Kind kind;
  std::string text;  // Without quotes.
  std::size_t offset;
};

class Tokens {
 public:
  static StatusOr<Tokens> Read(std::string_view text);

  const Token& Peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  const Token& Take() { return tokens_[next_ + 1 < tokens_.size() ? next_++ : next_]; }
  SourcePosition position() const { return {text_, Peek().offset}; }

  // `words` are keywords, in any case, or symbols, with a space between each.
  bool Sees(std::string_view words, std::size_t ahead = 0) const;
  bool TryTake(std::string_view words);
  Status Expect(std::string_view words);

  // A quoted name, or a word that is not reserved.
  bool SeesName() const;
  StatusOr<std::string> TakeName(std::string_view what);

  // "expected WHAT, but found ...", at the next token.
  Status Unexpected(std::string_view what) const;

  // Counts a level of nesting for as long as the result lives.
  StatusOr<std::shared_ptr<void>> Nest();

  // Calls `item` for each of a list with commas between.
  template <class Item>
  Status ForEachInList(Item item) {
    do {
      TANDEM_RETURN_IF_ERROR(item());
    } while (TryTake(","));
    return absl::OkStatus();
  }

 private:
  std::shared_ptr<const std::string> text_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int depth_ = 0;
};

// The values of $name.
using Parameters = std::map<std::string, Expr>;

StatusOr<Expr> ParseExpr(Tokens& tokens, const Parameters& parameters);

}  // namespace tandem::acero_lite
