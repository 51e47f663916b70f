// Arrow replaces a first match by matching again within it, where \b and its like mean something
// else.

#include "re2/re2.h"

#include "tandem/acero_lite/expr/operators.h"
#include "tandem/acero_lite/expr/type_names.h"

namespace tandem::acero_lite {

StatusOr<BoundPtr> MakeRegexReplace(BoundPtr value, const std::string& pattern,
                                    const std::string& replacement, bool every_match) {
  const TypePtr type = value->type();
  if (!IsBytes(*type)) return UsageError("it takes text, not ", TypeName(*type));
  RE2::Options options(RE2::Quiet);
  if (type->id() == arrow::Type::BINARY) options.set_encoding(RE2::Options::EncodingLatin1);
  const RE2 trial(pattern, options);
  std::string problem = trial.error();
  if (!trial.ok() || !trial.CheckRewriteString(replacement, &problem))
    return UsageError("the pattern or its replacement is invalid: ", problem);
  const auto replace = [=](const std::vector<ArrayPtr>& args,
                           const Rows& rows) -> StatusOr<ArrayPtr> {
    const RE2 regex(pattern, options);  // Threads that shared one would contend for its locks.
    const Strings texts(*args[0]);
    const Validity valid(*args[0]);
    StringsBuilder replaced(rows.pool);
    std::string text;
    for (std::int64_t row = 0; row < rows.size(); ++row) {
      text = texts[row];
      if (valid[row] && every_match) RE2::GlobalReplace(&text, regex, replacement);
      if (valid[row] && !every_match) RE2::Replace(&text, regex, replacement);
      replaced.Append(text);
    }
    return std::move(replaced).Finish(type, ValidityBitmap(*args[0], rows.pool));
  };
  return MakeArrayCall(type, {std::move(value)}, {.may_fail = true}, replace);
}

}  // namespace tandem::acero_lite
