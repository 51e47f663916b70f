#include "tandem/acero_lite/formats/partitioning.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "arrow/util/utf8.h"
#include "nlohmann/json.hpp"

#include "tandem/acero_lite/data/exchange.h"
#include "tandem/acero_lite/data/gather.h"
#include "tandem/acero_lite/expr/operators.h"
#include "tandem/acero_lite/expr/type_names.h"

namespace tandem::acero_lite {
namespace {

constexpr std::string_view kNullValue = "__HIVE_DEFAULT_PARTITION__";
constexpr int kManifestVersion = 1;

std::string Escape(std::string_view text, bool escape_first) {
  std::string escaped;
  for (const char byte : text) {
    const bool plain = absl::ascii_isalnum(byte) || byte == '-' || byte == '_' || byte == '.';
    if (plain && !(escape_first && escaped.empty())) {
      escaped += byte;
    } else {
      absl::StrAppendFormat(&escaped, "%%%02X", static_cast<unsigned char>(byte));
    }
  }
  return escaped;
}

// A percent sign that starts no escape stands for itself, as in 100%.
std::string Unescape(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::string byte;
    const bool escaped = text[i] == '%' && i + 2 < text.size() &&
                         absl::HexStringToBytes(text.substr(i + 1, 2), &byte);
    plain += escaped ? byte[0] : text[i];
    if (escaped) i += 2;
  }
  arrow::util::InitializeUTF8();
  return arrow::util::ValidateUTF8(plain) ? plain : std::string(text);
}

// The keys that a path's directories name, each with its value as it is spelled there.
std::vector<std::pair<std::string, std::string_view>> KeysIn(std::string_view path) {
  std::vector<std::pair<std::string, std::string_view>> keys;
  for (const std::string_view directory :
       absl::StrSplit(path.substr(0, path.rfind('/') + 1), '/')) {
    const std::size_t equals = directory.find('=');
    if (equals != 0 && equals != std::string_view::npos)
      keys.emplace_back(Unescape(directory.substr(0, equals)), directory.substr(equals + 1));
  }
  return keys;
}

struct Key {
  std::string name;
  std::vector<std::optional<std::string>> values;
};

StatusOr<ArrayPtr> ReadAs(const ArrayPtr& texts, const TypePtr& type, Pool* pool) {
  TANDEM_ASSIGN_OR_RETURN(const BoundPtr cast, MakeCast(MakeColumnRef(0, arrow::utf8()), type));
  return cast->EvaluatePlain({Batch{{texts}, texts->length}, Layout(std::vector{0}), pool});
}

// 04 beside 4 stays text, since as integers they would be one partition.
ArrayPtr Infer(const ArrayPtr& texts, Pool* pool) {
  for (const TypePtr& type : {arrow::int64(), arrow::date32()}) {
    const StatusOr<ArrayPtr> typed = CastArray(texts, type, pool);
    const StatusOr<ArrayPtr> printed = typed.ok() ? PartitionTexts(*typed, pool) : typed;
    if (!printed.ok() || texts->GetNullCount() == texts->length) continue;
    if (Strings(**printed).Joined(texts->length) == Strings(*texts).Joined(texts->length))
      return *typed;
  }
  return texts;
}

}  // namespace

StatusOr<Partitions> ParsePartitions(std::span<const std::string_view> paths,
                                     const arrow::Schema& known, bool complete, Pool* pool) {
  std::vector<Key> keys;
  const auto key_named = [&](const std::string& name) -> Key& {
    const auto found = std::ranges::find(keys, name, &Key::name);
    return found != keys.end()
               ? *found
               : keys.emplace_back(name, std::vector<std::optional<std::string>>(paths.size()));
  };
  for (const FieldPtr& field : known.fields()) {
    if (complete) key_named(field->name());
  }
  for (std::size_t file = 0; file < paths.size(); ++file) {
    for (const auto& [name, value] : KeysIn(paths[file])) {
      Key& key = key_named(name);
      if (value != kNullValue) key.values[file] = Unescape(value);
    }
  }

  arrow::FieldVector fields;
  Batch values{.rows = std::ssize(paths)};
  for (const Key& key : keys) {
    StringsBuilder builder(pool);
    for (const std::optional<std::string>& value : key.values) builder.Append(value.value_or(""));
    BufferPtr validity = MakeBitmap(
        values.rows, pool, [&](std::int64_t file) { return key.values[file].has_value(); });
    TANDEM_ASSIGN_OR_RETURN(const ArrayPtr texts,
                            std::move(builder).Finish(arrow::utf8(), std::move(validity)));
    const FieldPtr declared = known.GetFieldByName(key.name);
    const StatusOr<ArrayPtr> typed =
        declared == nullptr ? Infer(texts, pool) : ReadAs(texts, declared->type(), pool);
    if (!typed.ok())
      return DataError("partition key '", key.name, "' is ", TypeName(*declared->type()),
                       ", but: ", typed.status().message());
    fields.push_back(arrow::field(key.name, (*typed)->type));
    values.columns.emplace_back(*typed);
  }
  return Partitions{arrow::schema(std::move(fields)), std::move(values)};
}

bool HasPartitionKey(std::string_view path, std::string_view key) {
  return std::ranges::any_of(KeysIn(path), [&](const auto& entry) { return entry.first == key; });
}

std::string PartitionDirectory(std::string_view key, std::optional<std::string_view> value) {
  // A leading dot or underscore would hide the directory, and some readers take these texts for
  // null.
  const bool reads_as_null =
      value && (*value == kNullValue || absl::EqualsIgnoreCase(*value, "null"));
  return absl::StrCat(Escape(key, key.starts_with('.') || key.starts_with('_')), "=",
                      value ? Escape(*value, reads_as_null) : std::string(kNullValue));
}

std::string CanonicalDirectories(std::string_view directories) {
  std::vector<std::string> levels = absl::StrSplit(directories, '/', absl::SkipEmpty());
  for (std::string& level : levels) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(level, absl::MaxSplits('=', 1));
    const std::string value = Unescape(parts.second);
    level = PartitionDirectory(Unescape(parts.first), parts.second == kNullValue
                                                          ? std::nullopt
                                                          : std::optional<std::string_view>(value));
  }
  return absl::StrJoin(levels, "/");
}

bool IsPartitionType(const arrow::DataType& type) {
  return type.id() == arrow::Type::BOOL || type.id() == arrow::Type::STRING ||
         type.id() == arrow::Type::DATE32 || type.id() == arrow::Type::TIMESTAMP ||
         (IsNumber(type) && type.id() != arrow::Type::DECIMAL256);
}

StatusOr<ArrayPtr> PartitionTexts(const Column& values, Pool* pool) {
  TANDEM_ASSIGN_OR_RETURN(const ArrayPtr plain, Flatten(values, pool));
  return CastArray(plain, arrow::utf8(), pool);
}

std::string FormatManifest(const arrow::Schema& keys) {
  nlohmann::json partitions = nlohmann::json::array();
  for (const FieldPtr& key : keys.fields())
    partitions.push_back({{"name", key->name()}, {"type", TypeName(*key->type())}});
  return nlohmann::json{{"version", kManifestVersion}, {"partitions", partitions}}.dump(2) + "\n";
}

StatusOr<SchemaPtr> ParseManifest(std::string_view text) {
  try {
    const nlohmann::json manifest = nlohmann::json::parse(text);
    if (manifest.at("version").get<int>() != kManifestVersion) {
      return absl::UnimplementedError("the dataset's manifest is from a newer version of Tandem");
    }
    arrow::FieldVector keys;
    for (const nlohmann::json& key : manifest.at("partitions")) {
      const StatusOr<TypePtr> type = ParseType(key.at("type").get<std::string>());
      if (!type.ok())
        return DataError("the dataset's manifest is corrupt: ", type.status().message());
      keys.push_back(arrow::field(key.at("name").get<std::string>(), *type));
    }
    return arrow::schema(std::move(keys));
  } catch (const nlohmann::json::exception& error) {
    return DataError("the dataset's manifest is corrupt: ", error.what());
  }
}

}  // namespace tandem::acero_lite
