// Spells an array's values as text, for CSV, JSON and the terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/acero_lite/data/column.h"

namespace tandem::acero_lite {

class CellText {
 public:
  // Fails for a type with no spelling, such as a union.
  static StatusOr<CellText> Make(const Column& column, Pool* pool);

  bool IsNull(std::int64_t row) const { return array_->IsNull(row); }
  bool is_nested() const { return kind_ == Kind::kList || kind_ == Kind::kStruct; }
  bool is_text() const { return kind_ == Kind::kText || kind_ == Kind::kBytes; }

  // Whether any value may hold a quote, backslash, control character or likely delimiter.
  bool may_need_escapes() const { return may_need_escapes_; }

  // A value that is not null, unquoted. Nested values are JSON, and bytes outside ASCII are \xHH.
  std::string_view Plain(std::int64_t row, std::string& scratch) const;
  void AppendJson(std::int64_t row, std::string& out) const;

 private:
  enum class Kind { kBare, kFloating, kText, kBytes, kQuoted, kList, kStruct };

  Kind kind_ = Kind::kBare;
  bool may_need_escapes_ = true;
  ArrayPtr array_;  // Of strings, unless it is nested.
  std::vector<CellText> children_;
};

void AppendJsonString(std::string_view text, std::string& out);

}  // namespace tandem::acero_lite
