#include <cstring>

#include "absl/strings/str_split.h"
#include "arrow/compute/api_scalar.h"

#include "tandem/acero_lite/data/simd.h"
#include "tandem/acero_lite/expr/operators.h"

namespace tandem::acero_lite {
namespace {

// `pieces` are the texts between a pattern's % signs, of which there is at least one.
bool Matches(std::string_view text, const std::vector<std::string>& pieces) {
  if (!text.starts_with(pieces.front())) return false;
  text.remove_prefix(pieces.front().size());
  if (!text.ends_with(pieces.back())) return false;
  text.remove_suffix(pieces.back().size());
  for (std::size_t i = 1; i + 1 < pieces.size(); ++i) {
    const std::size_t found = FindPiece(text, pieces[i]);
    if (found == std::string_view::npos) return false;
    text.remove_prefix(found + pieces[i].size());
  }
  return true;
}

BoundPtr MatchPieces(BoundPtr value, const std::vector<std::string>& pieces) {
  const auto match = [pieces](const std::vector<ArrayPtr>& args,
                              const Rows& rows) -> StatusOr<ArrayPtr> {
    const Strings strings(*args[0]);
    BufferPtr matches = MakeBitmap(rows.size(), rows.pool,
                                   [&](std::int64_t row) { return Matches(strings[row], pieces); });
    return arrow::ArrayData::Make(arrow::boolean(), rows.size(),
                                  {ValidityBitmap(*args[0], rows.pool), std::move(matches)});
  };
  return MakeArrayCall(arrow::boolean(), {std::move(value)}, {}, match);
}

}  // namespace

// memmem is slower as a rule, but stays linear however long the piece.
std::size_t FindPiece(std::string_view text, std::string_view piece) {
  constexpr std::size_t kShortPieceBytes = 64;
  if (piece.empty()) return 0;
  if (piece.size() <= kShortPieceBytes) return simd::FindText(text, piece);
  const void* found = memmem(text.data(), text.size(), piece.data(), piece.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - text.data();
}

// Arrow compiles a regular expression for every batch, so patterns with only % are matched here.
StatusOr<BoundPtr> MakeLike(BoundPtr value, const std::string& pattern) {
  const std::vector<std::string> pieces = absl::StrSplit(pattern, '%');
  if (pieces.size() == 1 || pattern.find_first_of("_\\") != std::string::npos ||
      !IsBytes(*value->type())) {
    return MakeKernelCall("match_like", {std::move(value)},
                          std::make_shared<arrow::compute::MatchSubstringOptions>(pattern), {});
  }
  return MatchPieces(std::move(value), pieces);
}

StatusOr<BoundPtr> MakeContains(BoundPtr value, const std::string& piece) {
  if (IsBytes(*value->type())) return MatchPieces(std::move(value), {"", piece, ""});
  return MakeKernelCall("match_substring", {std::move(value)},
                        std::make_shared<arrow::compute::MatchSubstringOptions>(piece), {});
}

}  // namespace tandem::acero_lite
