#include "tandem/acero_lite/write/cell_text.h"

#include <algorithm>

#include "absl/strings/str_format.h"

#include "tandem/acero_lite/data/exchange.h"
#include "tandem/acero_lite/data/gather.h"
#include "tandem/acero_lite/data/simd.h"
#include "tandem/acero_lite/expr/operators.h"

namespace tandem::acero_lite {

using arrow::Type;

void AppendJsonString(std::string_view text, std::string& out) {
  const auto needs_escape = [](char byte) {
    return byte == '"' || byte == '\\' || static_cast<unsigned char>(byte) < ' ';
  };
  out += '"';
  while (!text.empty()) {
    const std::size_t run = std::ranges::find_if(text, needs_escape) - text.begin();
    out += text.substr(0, run);
    if (run == text.size()) break;
    if (text[run] == '"' || text[run] == '\\' || text[run] == '\n') {
      out += {'\\', text[run] == '\n' ? 'n' : text[run]};
    } else {
      absl::StrAppendFormat(&out, "\\u%04x", text[run]);
    }
    text.remove_prefix(run + 1);
  }
  out += '"';
}

StatusOr<CellText> CellText::Make(const Column& column, Pool* pool) {
  CellText cells;
  TANDEM_ASSIGN_OR_RETURN(cells.array_, Flatten(column, pool));
  const arrow::DataType& type = *column.type();
  if (type.id() == Type::STRUCT || arrow::is_list_like(type.id())) {
    cells.kind_ = type.id() == Type::STRUCT ? Kind::kStruct : Kind::kList;
    if (type.id() == Type::LARGE_LIST || type.id() == Type::FIXED_SIZE_LIST) {
      TANDEM_ASSIGN_OR_RETURN(cells.array_,
                              CastArray(cells.array_, arrow::list(type.field(0)), pool));
    }
    // A slice refers to all of its parent's children, of which only its own are wanted.
    const arrow::ArrayData& array = *cells.array_;
    const auto* offsets =
        cells.kind_ == Kind::kList && array.length > 0 ? array.GetValues<std::int32_t>(1) : nullptr;
    for (const ArrayPtr& child : array.child_data) {
      const ArrayPtr own = offsets != nullptr
                               ? child->Slice(offsets[0], offsets[array.length] - offsets[0])
                               : child->Slice(std::min(array.offset, child->length), array.length);
      TANDEM_ASSIGN_OR_RETURN(const Column imported, ImportColumn(own, pool));
      TANDEM_ASSIGN_OR_RETURN(cells.children_.emplace_back(), Make(imported, pool));
    }
    return cells;
  }
  const bool bytes = type.id() == Type::BINARY || type.id() == Type::FIXED_SIZE_BINARY;
  const bool bare = IsNumber(type) || type.id() == Type::BOOL || type.id() == Type::DURATION;
  cells.kind_ = bytes                       ? Kind::kBytes
                : type.id() == Type::STRING ? Kind::kText
                : IsFloating(type)          ? Kind::kFloating
                : bare                      ? Kind::kBare
                                            : Kind::kQuoted;
  TANDEM_ASSIGN_OR_RETURN(cells.array_,
                          CastArray(cells.array_, bytes ? arrow::binary() : arrow::utf8(), pool));
  cells.may_need_escapes_ =
      bytes || bare || simd::HasControlOr(R"(",;|\)", Strings(*cells.array_).Joined(column.rows()));
  return cells;
}

std::string_view CellText::Plain(std::int64_t row, std::string& scratch) const {
  scratch.clear();
  if (is_nested()) {
    AppendJson(row, scratch);
    return scratch;
  }
  const std::string_view text = Strings(*array_)[row];
  if (kind_ == Kind::kFloating &&
      std::ranges::none_of(text, [](char byte) { return byte == '.' || byte >= 'a'; })) {
    return scratch.append(text).append(".0");  // So that it reads back as what it was.
  }
  if (kind_ != Kind::kBytes) return text;
  for (const char byte : text) {
    if (byte >= ' ' && byte <= '~' && byte != '\\') {
      scratch += byte;
    } else {
      absl::StrAppendFormat(&scratch, "\\x%02X", static_cast<unsigned char>(byte));
    }
  }
  return scratch;
}

void CellText::AppendJson(std::int64_t row, std::string& out) const {
  std::string scratch;
  if (IsNull(row)) {
    out += "null";
  } else if (kind_ == Kind::kList) {
    const auto* offsets = array_->GetValues<std::int32_t>(1);
    out += '[';
    for (std::int32_t i = offsets[row]; i < offsets[row + 1]; ++i) {
      if (i > offsets[row]) out += ',';
      children_[0].AppendJson(i - offsets[0], out);
    }
    out += ']';
  } else if (kind_ == Kind::kStruct) {
    out += '{';
    for (int i = 0; i < std::ssize(children_); ++i) {
      if (i > 0) out += ',';
      AppendJsonString(array_->type->field(i)->name(), out);
      out += ':';
      children_[i].AppendJson(row, out);
    }
    out += '}';
  } else if (const std::string_view text = Plain(row, scratch);
             kind_ == Kind::kBare || kind_ == Kind::kFloating) {
    // JSON has no such numbers. These spellings are the ones that Arrow, DuckDB and Python read.
    out += text.ends_with("nan") ? "NaN"
           : text == "inf"       ? "Infinity"
           : text == "-inf"      ? "-Infinity"
                                 : text;
  } else if (may_need_escapes_) {
    AppendJsonString(text, out);
  } else {
    ((out += '"') += text) += '"';
  }
}

}  // namespace tandem::acero_lite
